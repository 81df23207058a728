#include "plan/hopper_choice.hpp"

#include <cmath>
#include <numeric>

#include <bit>
#include "plan/hopper_cost.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

/// Each costs a quarter of a second to compile.
constexpr std::size_t most_kernels = 10;

/// The share of the time, averaged over the sizes, that a further kernel must save.
double least_gain(std::size_t kernels) { return kernels < 8 ? 0.001 : 0.005; }

/// Then it is the instruction's A.
bool has_packed_input(const Gemm& gemm) { return forced_transposition(gemm).has_value(); }

struct GemmSizes {
  std::int64_t m, n, k;
  double weight = 1;
};

/// The packed input is the instruction's A at any M, so these must serve every M.
std::vector<std::array<int, 3>> tiles_for_packed_input() {
  std::vector<std::array<int, 3>> tiles;
  for (const int m : {64, 128, 192, 256}) {
    for (const int n : {8, 16, 32, 48, 64, 96, 128, 160, 176, 192, 208, 224, 256}) {
      for (const int lines : {1, 2, 4}) {
        if (n * lines <= 256 && n * lines >= 32) tiles.push_back({m, n, lines});
      }
    }
  }
  return tiles;
}

/// Tiles as the instruction sees them, with K in lines of 128 bytes.
std::vector<std::array<int, 3>> tiles_to_weigh(const Gemm& gemm, bool is_turned) {
  if (has_packed_input(gemm)) return tiles_for_packed_input();
  // Turned tiles are for a small M.
  if (is_turned)
    return {{64, 8, 4}, {64, 16, 4}, {64, 32, 2}, {64, 64, 2}, {128, 16, 2}, {128, 32, 2}};
  std::vector<std::array<int, 3>> tiles;
  for (const int m : {64, 128, 192, 256}) {
    for (int n = 32; n <= 256; n += 16) {
      tiles.push_back({m, n, 1});
      if (m + n <= 96 || gemm.accumulator == Element::f64) tiles.push_back({m, n, 2});
      if (gemm.accumulator == Element::f64) tiles.push_back({m, n, 4});
    }
  }
  return tiles;
}

/// Larger tiles take longer to add up than splitting them saves.
bool may_split(const HopperPlan& plan) {
  return plan.is_small() && plan.gemm.accumulator != Element::f16;
}

/// Whether a choice is open, or was made this way.
template <class T>
bool allows(const std::optional<T>& given, T value) {
  return given.value_or(value) == value;
}

void add_schedules(std::vector<HopperPlan>& plans, const Gemm& gemm, const Target& target,
                   const Tuning& given, bool may_cluster) {
  for (const auto& [cluster, side_by_side] : {std::pair{1, false}, {2, false}, {2, true}}) {
    if (!allows(given.cluster, cluster) ||
        (cluster > 1 && !allows(given.side_by_side, side_by_side)) ||
        (!may_cluster && cluster > 1 && !given.cluster))
      continue;
    Tuning tuning = given;
    tuning.cluster = cluster;
    tuning.side_by_side = side_by_side;
    if (!may_split(plans.emplace_back(plan_hopper(gemm, target, tuning))) || given.split_k)
      continue;
    tuning.split_k = 8;
    HopperPlan& split = plans.emplace_back(plan_hopper(gemm, target, tuning));
    split.least_part_steps = cost::least_part_steps(split);
  }
}

/// Powers of two are the commonest counts of tokens, and the large ones take most of a GPU's time.
double weight_of(std::int64_t m) {
  if (m < 16 || !std::has_single_bit(static_cast<std::uint64_t>(m))) return 1;
  return m < 2048 ? 3 : 6;
}

/// The sizes that a dynamic dimension is planned for. M is usually a count of tokens.
std::vector<GemmSizes> sizes_to_serve(const Gemm& gemm) {
  using Sizes = std::vector<std::int64_t>;
  const auto either = [](const std::optional<int>& fixed, const Sizes& usual) {
    return fixed ? Sizes{*fixed} : usual;
  };
  const Sizes widths{1024, 2048, 3072, 4096, 7168, 12288};

  Sizes counts{1, 8, 24, 48, 96, 176, 208, 304, 384, 600, 768, 1200, 1536, 3072, 6144};
  for (std::int64_t count = 16; count <= 16384; count *= 2) counts.push_back(count);
  std::vector<GemmSizes> all;
  for (const std::int64_t m : either(gemm.m, counts)) {
    const double weight = weight_of(m);
    for (const std::int64_t n : either(gemm.n, widths)) {
      for (const std::int64_t k : either(gemm.k, {1024, 4096, 12288}))
        all.push_back({m, n, k, weight});
    }
  }
  return all;
}

/// A row for each candidate, with the logarithm of its time at each size, times that size's share.
using Costs = std::vector<std::vector<double>>;

double mean_cost(const std::vector<double>& a, const std::vector<double>& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                               [](double x, double y) { return std::min(x, y); });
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
    if (gain < least_gain(chosen.size())) break;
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

std::vector<HopperPlan> hopper_candidates(const Gemm& gemm, const Target& target, Tuning given) {
  std::vector<HopperPlan> plans;
  const int depth = line_depth(gemm);
  const std::optional<bool> orientation =
      has_packed_input(gemm) ? forced_transposition(gemm) : given.transposed;
  for (const bool transposed : {false, true}) {
    if (!allows(orientation, transposed)) continue;
    given.transposed = transposed;

    const bool is_turned = !has_packed_input(gemm) && transposed != (gemm.layout_d == Order::col);
    for (auto [m, n, lines] : tiles_to_weigh(gemm, is_turned)) {
      // Weights that stream past a few tokens, or are narrow, leave L2 time to spare.
      const bool may_cluster =
          !is_turned && !gemm.expands_weights() && (!has_packed_input(gemm) || n > 64);
      if (transposed) std::swap(m, n);
      given.tile = {m, n, lines * depth};
      try {
        add_schedules(plans, gemm, target, given, may_cluster);
      } catch (const Refused&) {
        continue;  // It does not fit in registers or in shared memory.
      }
    }
  }
  return plans;
}

Tuning tuning_at(HopperPlan plan, std::int64_t m, std::int64_t n, std::int64_t k) {
  plan.split_k = cost::Estimate(plan, m, n, k).parts;
  return plan.tuning();
}

std::vector<HopperPlan> choose_hopper_kernels(const Gemm& gemm, const Target& target,
                                              const Tuning& tuning) {
  const std::vector<HopperPlan> candidates = tuning.tile || tuning.stages
                                                 ? std::vector<HopperPlan>()
                                                 : hopper_candidates(gemm, target, tuning);
  if (candidates.empty()) return {plan_hopper(gemm, target, tuning)};
  const std::vector<GemmSizes> sizes = sizes_to_serve(gemm);
  double all_weights = 0;
  for (const GemmSizes& each : sizes) all_weights += each.weight;
  Costs costs;
  for (const HopperPlan& plan : candidates) {
    const cost::Rates rates(plan);
    std::vector<double>& row = costs.emplace_back();
    for (const auto& [m, n, k, weight] : sizes)
      row.push_back(weight / all_weights *
                    std::log(cost::Estimate(plan, rates, m, n, k).nanoseconds));
  }
  std::vector<HopperPlan> plans;
  for (const std::size_t index : best_few(costs)) plans.push_back(candidates[index]);
  if (sizes.size() == 1) {
    const GemmSizes& only = sizes.front();
    return {plan_hopper(gemm, target, tuning_at(plans.front(), only.m, only.n, only.k))};
  }
  std::ranges::stable_sort(plans, std::greater(), &HopperPlan::sums_bytes);
  return plans;
}

}  // namespace mmagen
