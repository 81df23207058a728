// What a spec comes to on one target.
#pragma once

#include <variant>

#include "catalog/table.hpp"
#include "plan/gemm/gemm_plan.hpp"
#include "plan/tile/tile.hpp"
#include "support/error.hpp"

namespace mmagen {

struct Impossible {
  Refusal why;
  Spec nearest;  ///< One that passes.
  std::string nearest_instruction;
};

struct Resolution {
  /// With this one target and, if it is possible, every choice spelled out.
  Spec spec;
  std::variant<Impossible, Instruction, TilePlan, GemmPlan> outcome;

  [[nodiscard]] const Target& target() const { return *spec.targets.front(); }
  [[nodiscard]] const Impossible* impossible() const { return std::get_if<Impossible>(&outcome); }
  [[nodiscard]] const TilePlan* tile() const { return std::get_if<TilePlan>(&outcome); }
  /// The instruction that does the multiplying; a tile's has the tile's shape and operands. The
  /// spec must be possible.
  [[nodiscard]] const Instruction& instruction() const;
};

Resolution resolve(Spec spec, const Target& target);
/// A row of the table as a spec under its default name.
Resolution resolve(const Entry& entry);

}  // namespace mmagen
