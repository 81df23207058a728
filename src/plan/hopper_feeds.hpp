// What TMA copies for a Hopper plan whose tile and instruction are chosen.
#pragma once

#include "plan/hopper_plan.hpp"

namespace mmagen {

std::vector<Feed> feeds_for(const HopperPlan& plan);
/// Empty if lanes must store D themselves.
SharedTile output_tile_for(const HopperPlan& plan);

}  // namespace mmagen
