#include "plan/gemm/cost.hpp"

#include <cmath>

#include "plan/gemm/specialised.hpp"
#include "support/arithmetic.hpp"

namespace mmagen::cost {
namespace {

constexpr int multiprocessors = 132;
constexpr int line_bytes = 128;
constexpr double row_time = 0.77;

std::int64_t unnamed(const char* /*name*/, std::int64_t value) { return value; }

int lines_deep(const KernelPlan& plan) { return plan.schedule.tile.k / line_depth(plan.gemm); }

int own_lines(const KernelPlan& plan) {
  int bytes = 0;
  for (const TmaLoadPlan& load : plan.specialised()->loads) bytes += load.bytes() / load.multicast;
  return bytes / line_bytes;
}

/// A box's row takes several requests if it straddles L2's lines, as it does in packed rows of an
/// odd length, or where tiles lie side by side in memory and are no multiple of a line.
double time_of_row(const KernelPlan& plan, const GemmInput& input, std::optional<int> across,
                   int tile_side) {
  const auto is_odd = [&](std::int64_t elements) {
    const std::int64_t bytes = elements * bits_of(input.type) / 8;
    return bytes % Gemm::vector_bytes == 0 && bytes % half_line_bytes != 0;
  };
  const bool straddles = input.k_contiguous ? is_odd(plan.gemm.k.value_or(0))
                                            : is_odd(across.value_or(0)) || is_odd(tile_side);
  return straddles ? 2.8 : row_time;
}

double load_time(const KernelPlan& plan) {
  const Gemm& gemm = plan.gemm;
  double time = 0;
  for (const TmaLoadPlan& load : plan.specialised()->loads) {
    const double each = load.is_of_b() ? time_of_row(plan, gemm.b, gemm.n, plan.schedule.tile.n)
                                       : time_of_row(plan, gemm.a, gemm.m, plan.schedule.tile.m);
    time += (load.rows_per_line > 1 ? row_time : each) * load.bytes() /
            std::min(load.box_bytes, line_bytes) / load.multicast;
  }
  return time;
}

/// What was measured beyond the rates of the units.
double penalty_of(const KernelPlan& plan) {
  double factor = 1;

  if (plan.stages() <= 3) factor *= 1.05;
  if (consumers_of(plan) == 3) factor *= 1.03;
  if (plan.gemm.a.is_sparse() && plan.mainloop.accumulator.atoms == 2) factor *= 1.06;
  // Its pieces of D overlap, and straddle cache lines.
  if (plan.epilogue.tma && plan.epilogue.tma->overlap_cols != 0) factor *= 1.015;
  if (plan.schedule.cluster_cols > 1 && plan.schedule.tile.m < 256) factor *= 1.05;
  return factor;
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

double step_time(const KernelPlan& plan) {
  const double atom_lines = plan.schedule.tile.m / 64.0 * lines_deep(plan);
  const bool is_alone = consumers_of(plan) == 1;
  const double density = plan.gemm.a.is_sparse() ? 0.5 : 1;
  const double a_share =
      plan.mainloop.weights() != nullptr ? plan.mainloop.weights()->bits() / 16.0 : density;
  double tensor = atom_lines * density * plan.schedule.tile.n * 1.19;
  double handover = is_alone ? 26 : 6;
  if (plan.gemm.accumulator == Element::f64) {
    tensor *= is_alone ? 5.3 : 3.5;
    handover = 220;
  } else if (plan.mainloop.promotes()) {
    tensor = is_alone ? tensor * 1.4 + atom_lines * 60 : tensor * 1.08;
  }
  if (plan.mainloop.weights() != nullptr) {
    // Half of the shorter of expanding and multiplying shows.
    const double expansion = atom_lines * (is_alone ? 85 : 62);
    tensor = std::max(tensor, expansion) + std::min(tensor, expansion) / 2;
    handover = 50;
  }
  const double arrivals = plan.specialised()->ring.arriving_bytes * 0.96 / line_bytes;
  const double shared_reads =
      atom_lines * (plan.mainloop.accumulator.atom_rows * a_share + plan.schedule.tile.n) * 0.63;
  const double latency = 550 / std::max(plan.stages() - 1.5, 0.7);
  const double slowest = slowest_of({tensor, arrivals, load_time(plan), shared_reads, latency});
  return slowest * penalty_of(plan) + handover + own_lines(plan) * 0.06;
}

double straddling_time(const KernelPlan& plan) {
  if (plan.gemm.k) return 0;
  KernelPlan odd = plan;
  odd.gemm.k = Gemm::vector_bytes * 8 / bits_of(plan.gemm.b.type);
  return step_time(odd) - step_time(plan);
}

double result_bytes(const KernelPlan& plan) {
  const double scattered = plan.epilogue.tma || bits_of(plan.gemm.d) == 64 ? 1 : 2.7;
  return plan.schedule.tile.m * plan.schedule.tile.n * bits_of(plan.gemm.d) / 8.0 * scattered;
}

double held_share(const KernelPlan& plan) {
  const std::optional<TmaStorePlan>& store = plan.epilogue.tma;
  return store ? 1.0 * store->held / plan.mainloop.accumulator.atoms / store->subtiles : 0;
}

}  // namespace

Rates::Rates(const KernelPlan& plan)
    : step(std::llround(step_time(plan))),
      straddling(std::llround(straddling_time(plan))),
      crowding(std::max<std::int64_t>(std::llround(own_lines(plan) * 1.65) - step, 0)),
      own_loads(std::llround(load_time(plan))),
      overhang(std::int64_t{5} * lines_deep(plan)),
      between_tiles(std::llround(450 + result_bytes(plan) * 0.021 * (1 - held_share(plan)))),
      first_and_last(std::llround(1000 + result_bytes(plan) * 0.028)),
      part(plan.accumulator_bytes() / 78) {}

int bytes_per_128(const KernelPlan& plan, bool of_b) {
  int sum = 0;
  for (const TmaLoadPlan& load : plan.specialised()->loads)
    sum += load.is_of_b() == of_b ? load.bytes_per_128() : 0;
  return sum;
}

int least_k_blocks(const KernelPlan& plan) {
  const Rates rates(plan);
  return static_cast<int>(ceil_div(split_latency / 2 + 3 * rates.part, rates.step));
}

Estimate::Estimate(const KernelPlan& plan, const Rates& rates, std::int64_t m, std::int64_t n,
                   std::int64_t k) {
  if (plan.gemm.is_transposed()) std::swap(m, n);
  const auto bounded = [](std::int64_t size) {
    return std::clamp<std::int64_t>(size, 1, largest_size);
  };
  const Sizes<std::int64_t> sizes{bounded(m), bounded(n), bounded(k), 1, multiprocessors};
  const Load<std::int64_t> load = load_of(plan, sizes, unnamed);
  parts = static_cast<int>(parts_of(plan, load, unnamed));
  nanoseconds = static_cast<double>(
      cost::nanoseconds<std::int64_t>(plan, rates, sizes, load, parts, unnamed));
}

}  // namespace mmagen::cost
