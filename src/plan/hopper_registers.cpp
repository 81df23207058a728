#include "plan/hopper_registers.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

int fetched_registers(const HopperPlan& plan) {
  if (!plan.weights) return plan.gemm.a.is_sparse() ? plan.strips() * plan.slices() : 0;
  const WeightFormat& format = *plan.weights;
  return plan.strips() * (plan.tile_k / format.chunk_k() * WeightFormat::chunk_words +
                          ceil_div(plan.tile_k, format.group_k) * format.factor_registers());
}

/// Where each column has its own, ptxas also keeps their products with a row's.
int scale_registers(const HopperPlan& plan) {
  const ScaleLines cols = plan.scale_lines(Role::b);
  return plan.scale_lines(Role::a).in_each_lane + cols.in_each_lane * (cols.span == 1 ? 3 : 1);
}

/// The registers of a consumer's thread that hold sums or results from one step to the next.
int live_registers(const HopperPlan& plan) {
  const int words = plan.strip_sums() * (plan.gemm.accumulator == Element::f64 ? 2 : 1);
  return words * (plan.strips() + (plan.promotes() ? 1 : 0)) +
         plan.held_pieces * HopperPlan::piece_words + plan.input_registers() +
         fetched_registers(plan) + scale_registers(plan);
}

bool scales_columns(const Gemm& gemm) {
  const std::optional<Scaling>& scaling = gemm.b.scaling;
  return scaling && !scaling->varies_along_k() && scaling->rows != Scaling::whole;
}

/// What the end of a tile needs beyond the usual.
int epilogue_registers(const HopperPlan& plan) {
  int count = plan.split_k > 1 ? 40 : 0;
  // Lanes that store a transposed tile themselves keep an address for each column.
  if (!plan.stores_by_tma() && plan.gemm.layout_d == Order::col) count += plan.tile_n / 4;
  if (!plan.gemm.scales_results()) return count;
  if (plan.gemm.accumulator == Element::f16)
    count += plan.strips() * plan.strip_sums();  // They are widened first.
  return count + 16 +
         (scales_columns(plan.gemm) && !shares_column_scales(plan) ? plan.tile_n / 2 : 0);
}

/// What is left for those, of the most that a thread can have.
int most_live_registers(const HopperPlan& plan) {
  if (plan.gemm.accumulator == Element::f64) return plan.consumers() == 3 ? 16 : 96;
  const bool is_plain = plan.gemm.sums_are_results();
  if (plan.consumers() == 3) return is_plain && !plan.gemm.scales_partial_sums() ? 128 : 104;
  if (plan.gemm.scales_partial_sums()) return is_plain && plan.stores_by_tma() ? 200 : 168;
  if (plan.gemm.options.epilogue.beta || !plan.stores_by_tma()) return plan.promotes() ? 192 : 160;
  if (is_plain || plan.tile_m < 256) return 208;
  return plan.promotes() ? 176 : 192;
}

}  // namespace

int spare_registers(const HopperPlan& plan) {
  // ptxas wants each instruction to fit in the registers that a thread starts with.
  if (plan.consumers() == 3 && plan.tile_n > 192) return -1;
  return most_live_registers(plan) - live_registers(plan) - epilogue_registers(plan);
}

bool shares_column_scales(const HopperPlan& plan) {
  // The scale must be the last factor, and come before every addend.
  const Epilogue& terms = plan.gemm.options.epilogue;
  return scales_columns(plan.gemm) && plan.stores_by_tma() &&
         !present(plan.gemm.b.scaling).has_global && !terms.beta &&
         !(terms.bias && plan.gemm.is_transposed());
}

std::optional<HopperPlan::Registers> registers_for(const HopperPlan& plan) {
  if (plan.consumers() == 1 || live_registers(plan) <= 64) return std::nullopt;
  if (plan.gemm.scales_partial_sums())
    return HopperPlan::Registers{56, plan.consumers() == 2 ? 224 : 152};
  if (live_registers(plan) > 192) return HopperPlan::Registers{24, 240};
  return plan.consumers() == 2 ? HopperPlan::Registers{40, 232} : HopperPlan::Registers{32, 160};
}

}  // namespace mmagen
