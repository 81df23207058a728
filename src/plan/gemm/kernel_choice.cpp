#include "plan/gemm/kernel_choice.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "plan/gemm/cost.hpp"
#include "plan/gemm/specialised.hpp"
#include "plan/gemm/specialised_candidates.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

/// Each costs a quarter of a second to compile.
constexpr std::size_t most_kernels = 10;

/// The share of the time, averaged over the sizes, that a further kernel must save.
double least_gain(std::size_t kernels) { return kernels < 8 ? 0.001 : 0.005; }

struct GemmSizes {
  std::int64_t m, n, k;
  double weight = 1;
};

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
using LogTimes = std::vector<std::vector<double>>;

double mean_cost(const std::vector<double>& a, const std::vector<double>& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                               [](double x, double y) { return std::min(x, y); });
}

/// The candidate that adds most to `chosen`, and what it saves.
std::pair<std::size_t, double> best_addition(const LogTimes& costs,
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

std::vector<std::size_t> best_few(const LogTimes& costs) {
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

Tuning tuning_at(KernelPlan plan, std::int64_t m, std::int64_t n, std::int64_t k) {
  plan.schedule.split.most_parts = cost::Estimate(plan, m, n, k).parts;
  return plan.tuning();
}

std::vector<KernelPlan> choose_specialised_kernels(const Gemm& gemm, const Target& target,
                                                   const Tuning& tuning) {
  const std::vector<KernelPlan> candidates = tuning.tile || tuning.stages
                                                 ? std::vector<KernelPlan>()
                                                 : specialised_candidates(gemm, target, tuning);
  if (candidates.empty()) return {plan_specialised(gemm, target, tuning)};
  const std::vector<GemmSizes> sizes = sizes_to_serve(gemm);
  double all_weights = 0;
  for (const GemmSizes& each : sizes) all_weights += each.weight;
  LogTimes costs;
  for (const KernelPlan& plan : candidates) {
    const cost::Rates rates(plan);
    std::vector<double>& row = costs.emplace_back();
    for (const auto& [m, n, k, weight] : sizes)
      row.push_back(weight / all_weights *
                    std::log(cost::Estimate(plan, rates, m, n, k).nanoseconds));
  }
  std::vector<KernelPlan> plans;
  for (const std::size_t index : best_few(costs)) plans.push_back(candidates[index]);
  if (sizes.size() == 1) {
    const GemmSizes& only = sizes.front();
    return {plan_specialised(gemm, target, tuning_at(plans.front(), only.m, only.n, only.k))};
  }
  std::ranges::stable_sort(plans, std::greater(), &KernelPlan::accumulator_bytes);
  return plans;
}

}  // namespace mmagen
