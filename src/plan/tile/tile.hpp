// Every choice of an `op: tile` header on one target.
#pragma once

#include <map>

#include "plan/smem/access.hpp"
#include "plan/tile/composition.hpp"
#include "spec/spec.hpp"

namespace mmagen {

/// `convert(to, from)` or `transpose(to, from)`, between types of the header.
struct Conversion {
  std::string to;
  std::string from;
  bool transposes = false;
};

/// A matrix that a header stages in shared memory.
struct StagedMatrix {
  Element type{};
  int rows = 0;
  int cols = 0;
  Order order{};
  SharedTile tile;
};

struct TilePlan {
  Composition parts;
  Order layout_d = Order::row;
  Staging staging;                     ///< With every size.
  std::map<Role, StagedMatrix> tiles;  ///< Of A, B and C, if the spec has `staging`.
  /// Those of other products, by name, that this one's operands are made from or turn into.
  std::vector<std::pair<std::string, Operand>> accumulators;
  std::vector<Conversion> conversions;

  [[nodiscard]] const Instruction& whole() const { return parts.whole; }
  [[nodiscard]] const Target& target() const { return *parts.mma.target; }
  [[nodiscard]] int wave() const { return parts.mma.form.wave; }
  [[nodiscard]] int block_threads() const { return staging.warps * wave(); }
};

TilePlan plan_tile(const Spec& spec, const Target& target);
/// A spec that passes, for one that `plan_tile` refuses.
Spec nearest_tile(Spec spec, const Target& target);

/// f32, f64 or s32: what an element is to arithmetic.
inline Element value_type(Element type) { return usual_accumulator(type); }
/// Whether a header can make and read its elements as numbers. Narrower ones need a scale.
inline bool has_values(Element type) { return bits_of(type) >= 8 && !is_scale_format(type); }

}  // namespace mmagen
