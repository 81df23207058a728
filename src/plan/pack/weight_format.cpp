#include "plan/pack/weight_format.hpp"

#include "plan/parts/operand_path.hpp"

namespace mmagen {

WeightFormat::WeightFormat(const Gemm& gemm, const Instruction& mma)
    : target(mma.target),
      weights(gemm.weights()),
      rows(product_size(mma).row),
      step_k(mma.form.k),
      layout(single_product(mma, Role::a)),
      holders(layout.lane, {1, 1}),
      row_sets(layout.lane, {1, 0}),
      lane_rows(layout.slot, {1, 0}) {
  if (!weights.scaling) return;
  const Scaling& scaling = *weights.scaling;
  if (scaling.has_zero_array) zero_bytes = 2;
  if (!scaling.varies_along_k()) return;
  group_k = std::min(scaling.k, longest_group);
  // Beside zero points, bytes would leave an entry unaligned.
  scale_bytes = bits_of(scaling.format) == 8 && !scaling.has_zero_array ? 1 : 2;
}

}  // namespace mmagen
