// The registers of a Hopper kernel's consumers. The limits are fitted to where ptxas spills.
#pragma once

#include "plan/hopper_plan.hpp"

namespace mmagen {

/// Those that a thread could still keep from one step to the next; negative if the tile is too
/// large.
int spare_registers(const HopperPlan& plan);
/// Whether lanes fetch the scales of D's columns early and share them, in place of each loading all
/// of its own in the epilogue.
bool shares_column_scales(const HopperPlan& plan);
/// Empty if the producer need not hand any over.
std::optional<HopperPlan::Registers> registers_for(const HopperPlan& plan);

}  // namespace mmagen
