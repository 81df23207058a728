#include "plan/hopper_choice.hpp"

#include <cmath>
#include <numeric>

#include "support/error.hpp"

namespace mmagen {
namespace {

/// Each costs a quarter of a second to compile.
constexpr std::size_t most_kernels = 7;
/// A further kernel must save this share of the time, averaged over the sizes.
constexpr double least_gain = 0.003;

/// Tiles as the instruction sees them, with K in lines of 128 bytes.
std::vector<std::array<int, 3>> tiles_to_weigh(bool is_turned) {
  std::vector<std::array<int, 3>> tiles;
  for (const int m : {64, 128, 192, 256}) {
    for (int n = 8; n <= 256; n += n == 8 ? 8 : 16) {
      // Turned tiles are for a small M. Lanes store their results, which wide ones could not
      // afford.
      if (is_turned ? m > 128 || n > 64 : n < 32) continue;
      tiles.push_back({m, n, 1});
      if (m + n <= 128) tiles.push_back({m, n, 2});
    }
  }
  return tiles;
}

std::vector<Tuning> schedules_for(const Tuning& tile) {
  std::vector<Tuning> all;
  for (const auto& [cluster, side_by_side] : {std::pair{1, false}, {2, false}, {2, true}}) {
    Tuning tuning = tile;
    tuning.cluster = cluster;
    tuning.side_by_side = side_by_side;
    all.push_back(tuning);
    tuning.split_k = 8;
    all.push_back(tuning);
  }
  return all;
}

/// The sizes that a dynamic dimension is planned for. M is usually a count of tokens.
std::vector<GemmSizes> sizes_to_serve(const Gemm& gemm) {
  using Sizes = std::vector<std::int64_t>;
  const auto either = [](const std::optional<int>& fixed, const Sizes& usual) {
    return fixed ? Sizes{*fixed} : usual;
  };
  const Sizes widths{1024, 2048, 3072, 4096, 7168, 12288};
  const Sizes counts{1,   8,   16,   32,   64,   128,  192,  256,  384,
                     512, 768, 1024, 1536, 2048, 3072, 4096, 8192, 16384};
  std::vector<GemmSizes> all;
  for (const std::int64_t m : either(gemm.m, counts)) {
    for (const std::int64_t n : either(gemm.n, gemm.m ? counts : widths)) {
      for (const std::int64_t k : either(gemm.k, {1024, 4096, 12288})) all.push_back({m, n, k});
    }
  }
  return all;
}

/// A row for each candidate, with the logarithm of its time at each size.
using Costs = std::vector<std::vector<double>>;

double mean_cost(const std::vector<double>& a, const std::vector<double>& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                               [](double x, double y) { return std::min(x, y); }) /
         static_cast<double>(a.size());
}

/// The candidate that adds most to `chosen`, and what it saves.
std::pair<std::size_t, double> best_addition(const Costs& costs,
                                             const std::vector<std::size_t>& chosen) {
  constexpr double hopeless = 100;
  std::vector<double> so_far(costs.front().size(), hopeless);
  for (const std::size_t index : chosen)
    std::ranges::transform(so_far, costs[index], so_far.begin(), std::ranges::min);
  std::vector<double> with_each(costs.size());
  std::ranges::transform(costs, with_each.begin(),
                         [&](const auto& row) { return mean_cost(row, so_far); });
  const auto best = std::ranges::min_element(with_each);
  return {best - with_each.begin(), mean_cost(so_far, so_far) - *best};
}

std::vector<std::size_t> best_few(const Costs& costs) {
  std::vector<std::size_t> chosen;
  while (chosen.size() < most_kernels) {
    const auto [index, gain] = best_addition(costs, chosen);
    if (gain < least_gain) break;
    chosen.push_back(index);
    // The earlier ones were compromises, which each newcomer makes less necessary.
    for (std::size_t turn = 0; turn < chosen.size(); ++turn) {
      chosen.erase(chosen.begin());
      chosen.push_back(best_addition(costs, chosen).first);
    }
  }
  return chosen;
}

}  // namespace

std::vector<HopperPlan> hopper_candidates(const Gemm& gemm, const Target& target) {
  std::vector<HopperPlan> plans;
  const int depth = 1024 / bits_of(gemm.a.type);
  for (const bool transposed : {false, true}) {
    for (auto [m, n, lines] : tiles_to_weigh(transposed != (gemm.layout_d == Order::col))) {
      if (transposed) std::swap(m, n);
      for (const Tuning& tuning :
           schedules_for({.tile = {{m, n, lines * depth}}, .transposed = transposed})) {
        try {
          HopperPlan& plan = plans.emplace_back(plan_hopper(gemm, target, tuning));
          plan.least_part_steps = least_part_steps(plan);
        } catch (const Refused&) {
          break;
        }
      }
    }
  }
  return plans;
}

std::vector<HopperPlan> choose_hopper_kernels(const Gemm& gemm, const Target& target,
                                              const Tuning& tuning) {
  if (tuning != Tuning{}) return {plan_hopper(gemm, target, tuning)};
  const std::vector<HopperPlan> candidates = hopper_candidates(gemm, target);
  const std::vector<GemmSizes> sizes = sizes_to_serve(gemm);
  Costs costs;
  for (const HopperPlan& plan : candidates) {
    const CostModel model(plan);
    std::vector<double>& row = costs.emplace_back();
    for (const GemmSizes& each : sizes) row.push_back(std::log(model.nanoseconds(each)));
  }
  std::vector<HopperPlan> plans;
  for (const std::size_t index : best_few(costs)) plans.push_back(candidates[index]);
  if (sizes.size() == 1) {
    // So that the plan's tuning reproduces it.
    plans.front().split_k = CostModel(plans.front()).parts(sizes.front());
    plans.front().least_part_steps = 1;
  }
  std::ranges::stable_sort(plans, std::greater(), &HopperPlan::sums_bytes);
  return plans;
}

}  // namespace mmagen
