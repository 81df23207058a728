// A warp's product as a grid of one instruction.
#pragma once

#include <optional>

#include "catalog/table.hpp"

namespace mmagen {

struct Composition {
  Instruction mma;
  /// The instruction computes the transpose, from B and A. On AMD that gives each lane a piece of a
  /// row of D, as it has of A.
  bool swapped = false;
  int steps_m = 1;
  int steps_n = 1;
  int steps_k = 1;
  /// The product as if it were one instruction. An operand's registers are those of its parts:
  /// along K and then across for the inputs, along N and then M for the accumulator.
  Instruction whole;

  /// The instruction's operand that takes the parts of the whole's.
  [[nodiscard]] Role role_of(Role role) const;
};

/// The target's instructions for the request's types, of any shape, that one warp executes on
/// registers with known lane maps. The best comes first.
std::vector<Composition> smallest_compositions(const Target& target, const Request& request,
                                               Order layout_d);
/// With the best instruction whose shape divides the request's.
std::optional<Composition> compose(const Target& target, const Request& request, Order layout_d);

/// The part of `request` that an instruction must meet.
Request request_for_parts(const Target& target, const Request& request);

}  // namespace mmagen
