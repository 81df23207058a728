#include "plan/hopper_cost.hpp"

#include <cmath>

#include "support/arithmetic.hpp"

namespace mmagen::cost {
namespace {

constexpr int multiprocessors = 132;
constexpr int line_bytes = 128;
constexpr double row_time = 0.77;

std::int64_t unnamed(const char* /*name*/, std::int64_t value) { return value; }

int own_lines(const HopperPlan& plan) {
  int bytes = 0;
  for (const Feed& feed : plan.feeds) bytes += feed.bytes() / feed.sharers;
  return bytes / line_bytes;
}

/// A box's row takes several requests if it straddles L2's lines, as it does in packed rows of an
/// odd length, or where tiles lie side by side in memory and are no multiple of a line.
double time_of_row(const HopperPlan& plan, const GemmInput& input, std::optional<int> across,
                   int tile_side) {
  const auto is_odd = [&](std::int64_t elements) {
    const std::int64_t bytes = elements * bits_of(input.type) / 8;
    return bytes % Gemm::vector_bytes == 0 && bytes % half_line_bytes != 0;
  };
  const bool straddles = input.k_contiguous ? is_odd(plan.gemm.k.value_or(0))
                                            : is_odd(across.value_or(0)) || is_odd(tile_side);
  return straddles ? 2.8 : row_time;
}

double load_time(const HopperPlan& plan) {
  const Gemm& gemm = plan.gemm;
  double time = 0;
  for (const Feed& feed : plan.feeds) {
    const double each = feed.is_of_b ? time_of_row(plan, gemm.b, gemm.n, plan.tile_n)
                                     : time_of_row(plan, gemm.a, gemm.m, plan.tile_m);
    time += (feed.rows_per_line > 1 ? row_time : each) * feed.bytes() /
            std::min(feed.box_bytes, line_bytes) / feed.sharers;
  }
  return time;
}

/// What was measured beyond the rates of the units.
double penalty_of(const HopperPlan& plan) {
  double factor = 1;

  if (plan.stages <= 3) factor *= 1.05;
  if (plan.consumers() == 3) factor *= 1.03;
  if (plan.gemm.a.is_sparse() && plan.strips() == 2) factor *= 1.06;
  // Its pieces of D overlap, and straddle cache lines.
  if (plan.stores_by_tma() && plan.tile_n % plan.piece_cols() != 0) factor *= 1.015;
  if (plan.cluster_cols > 1 && plan.tile_m < 256) factor *= 1.05;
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

double step_time(const HopperPlan& plan) {
  const double strip_lines = plan.tile_m / 64.0 * plan.depth();
  const bool is_alone = plan.consumers() == 1;
  const double density = plan.gemm.a.is_sparse() ? 0.5 : 1;
  const double a_share = plan.weights ? plan.weights->bits() / 16.0 : density;
  double tensor = strip_lines * density * plan.tile_n * 1.19;
  double handover = is_alone ? 26 : 6;
  if (plan.gemm.accumulator == Element::f64) {
    tensor *= is_alone ? 5.3 : 3.5;
    handover = 220;
  } else if (plan.promotes()) {
    tensor = is_alone ? tensor * 1.4 + strip_lines * 60 : tensor * 1.08;
  }
  if (plan.weights) {
    // Half of the shorter of expanding and multiplying shows.
    const double expansion = strip_lines * (is_alone ? 85 : 62);
    tensor = std::max(tensor, expansion) + std::min(tensor, expansion) / 2;
    handover = 50;
  }
  const double arrivals = plan.arriving_bytes() * 0.96 / line_bytes;
  const double shared_reads = strip_lines * (HopperPlan::strip_rows * a_share + plan.tile_n) * 0.63;
  const double latency = 550 / std::max(plan.stages - 1.5, 0.7);
  const double slowest = slowest_of({tensor, arrivals, load_time(plan), shared_reads, latency});
  return slowest * penalty_of(plan) + handover + own_lines(plan) * 0.06;
}

double straddling_time(const HopperPlan& plan) {
  if (plan.gemm.k) return 0;
  HopperPlan odd = plan;
  odd.gemm.k = Gemm::vector_bytes * 8 / bits_of(plan.gemm.b.type);
  return step_time(odd) - step_time(plan);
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
      straddling(std::llround(straddling_time(plan))),
      crowding(std::max<std::int64_t>(std::llround(own_lines(plan) * 1.65) - step, 0)),
      own_loads(std::llround(load_time(plan))),
      overhang(std::int64_t{5} * plan.depth()),
      between_tiles(std::llround(450 + result_bytes(plan) * 0.021 * (1 - held_share(plan)))),
      first_and_last(std::llround(1000 + result_bytes(plan) * 0.028)),
      part(plan.sums_bytes() / 78) {}

int least_part_steps(const HopperPlan& plan) {
  const Rates rates(plan);
  return static_cast<int>(ceil_div(split_latency / 2 + 3 * rates.part, rates.step));
}

Estimate::Estimate(const HopperPlan& plan, const Rates& rates, std::int64_t m, std::int64_t n,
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
