#include "plan/hopper_cost.hpp"

#include <cmath>

#include "support/arithmetic.hpp"

namespace mmagen::cost {
namespace {

constexpr int multiprocessors = 132;
constexpr int line_bytes = 128;

std::int64_t unnamed(const char* /*name*/, std::int64_t value) { return value; }

/// The lines of a stage that each row of a tile has.
int depth_of(const HopperPlan& plan) {
  return plan.tile_k * bits_of(plan.gemm.a.type) / 8 / line_bytes;
}

int own_lines(const HopperPlan& plan) {
  return (plan.a_tile.bytes() / plan.cluster_cols + plan.b_tile.bytes() / plan.cluster_rows) /
         line_bytes;
}

/// Packed rows of a known length may straddle L2's lines, which makes each of them several
/// requests.
double load_time(const HopperPlan& plan) {
  const std::int64_t row_bytes =
      std::int64_t{plan.gemm.k.value_or(0)} * bits_of(plan.gemm.a.type) / 8;
  const bool straddles = row_bytes % Gemm::vector_bytes == 0 && row_bytes % 64 != 0;
  return own_lines(plan) * (straddles ? 2.8 : 0.77);
}

/// Units that are nearly equally busy get in each other's way.
double slowest_of(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) {
    const double fourth = time * time * time * time;
    sum += fourth * fourth;
  }
  return std::sqrt(std::sqrt(std::sqrt(sum)));
}

double step_time(const HopperPlan& plan) {
  const double strip_lines = plan.tile_m / 64.0 * depth_of(plan);
  const bool is_alone = plan.consumers() == 1;
  double tensor = strip_lines * plan.tile_n * 1.19;
  double handover = is_alone ? 33 : 13;
  if (plan.gemm.accumulator == Element::f64) {
    tensor *= is_alone ? 5.3 : 3.5;
    handover = 120;
  } else if (plan.promotes()) {
    tensor = is_alone ? tensor * 1.4 + strip_lines * 60 : tensor * 1.08;
  }
  const double arrivals = plan.stage_bytes() * 0.96 / line_bytes;
  const double shared_reads = strip_lines * (HopperPlan::strip_rows + plan.tile_n) * 0.63;
  const double latency = 750 / std::max(plan.stages - 1.5, 0.7);
  const double slowest = slowest_of({tensor, arrivals, load_time(plan), shared_reads, latency});
  // Measured: three consumers lose a little, and so does sharing A's tile among short ones.
  const double shape =
      (plan.consumers() == 3 ? 1.04 : 1) * (plan.cluster_cols > 1 && plan.tile_m < 256 ? 1.05 : 1);
  return slowest * shape + handover + own_lines(plan) * 0.06;
}

double result_bytes(const HopperPlan& plan) {
  const double scattered = plan.stores_by_tma() || bits_of(plan.gemm.d) == 64 ? 1 : 2.7;
  return plan.tile_m * plan.tile_n * bits_of(plan.gemm.d) / 8.0 * scattered;
}

double held_share(const HopperPlan& plan) {
  return plan.held_pieces == 0 ? 0 : 1.0 * plan.held_pieces / plan.strips() / plan.strip_pieces();
}

}  // namespace

Rates::Rates(const HopperPlan& plan)
    : step(std::llround(step_time(plan))),
      own_loads(std::llround(load_time(plan))),
      overhang(std::int64_t{5} * depth_of(plan)),
      between_tiles(std::llround(result_bytes(plan) * 0.037 * (1 - 0.6 * held_share(plan)))),
      first_and_last(std::llround(1000 + result_bytes(plan) * 0.028)),
      part(plan.sums_bytes() / 78) {}

int least_part_steps(const HopperPlan& plan) {
  const Rates rates(plan);
  return static_cast<int>(ceil_div(split_latency / 2 + 3 * rates.part, rates.step));
}

Estimate::Estimate(const HopperPlan& plan, std::int64_t m, std::int64_t n, std::int64_t k) {
  if (plan.gemm.is_transposed()) std::swap(m, n);
  const auto bounded = [](std::int64_t size) {
    return std::clamp<std::int64_t>(size, 1, largest_size);
  };
  const Sizes<std::int64_t> sizes{bounded(m), bounded(n), bounded(k), 1, multiprocessors};
  const Load<std::int64_t> load = load_of(plan, sizes, unnamed);
  parts = static_cast<int>(parts_of(plan, load, unnamed));
  nanoseconds =
      static_cast<double>(cost::nanoseconds<std::int64_t>(plan, sizes, load, parts, unnamed));
}

}  // namespace mmagen::cost
