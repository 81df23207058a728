// Applies terms to all of a lane's results in one atom, in a function of its own.
#pragma once

#include "kernels/epilogue/term.hpp"
#include "plan/parts/accumulator.hpp"

namespace mmagen::kernels {

/// Declares the array `name`, with a number in `arithmetic` for each slot. `lane` is the place of
/// the first.
ir::Value finish_atom(Scope& b, std::string name, const TermCodes& terms, Element arithmetic,
                      const AccumulatorPlan& plan, const ir::Value& accumulator,
                      const TilePlace& lane, const Bounds& bounds);

}  // namespace mmagen::kernels
