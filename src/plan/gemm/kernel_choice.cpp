#include "plan/gemm/kernel_choice.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "plan/gemm/cost.hpp"
#include "plan/gemm/specialised.hpp"
#include "plan/gemm/specialised_candidates.hpp"
#include "plan/gemm/tuning.hpp"
#include "plan/gemm/warp/candidates.hpp"
#include "plan/gemm/warp/interleaved.hpp"
#include "plan/gemm/warp/ring_mma.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

struct Budget {
  std::size_t most_kernels;
  /// The share of the time, averaged over the sizes, that a further kernel must save.
  double least_gain = 0.0003;
  /// So few kernels would all go to large M, unless each doubling of M counts the same from 1 on.
  bool is_tight = false;
};
/// A kernel on wgmma takes about an eighth of a second to compile, on two cores.
constexpr Budget for_specialised{28};
/// Uneven groups leave little to gain from fitting a tile closely.
constexpr Budget for_grouped{10};
constexpr Budget for_interleaved{8};
/// A kernel on mma.sync takes longer, and its estimate is too coarse for smaller gains.
constexpr Budget for_mma_sync{12, 0.002, true};
constexpr Budget for_fallback{2, 0.002, true};

struct GemmSizes {
  std::int64_t m, n, k;
  int groups = 1;
  const Card* card = nullptr;
};

/// Each M meets a few of the usual widths and depths, in turn.
std::vector<GemmSizes> sizes_with(const Gemm& gemm, const std::vector<std::int64_t>& counts) {
  constexpr std::array widths{1024, 1536, 2560, 3584, 4096, 5120, 7168, 10240, 14336, 28672, 55296};
  constexpr std::array depths{1024, 2048, 3584, 4096, 5120, 8192, 14336};
  const std::size_t pairs = (gemm.n ? 1 : widths.size()) * (gemm.k ? 1 : depths.size());
  const std::size_t for_each_m = counts.size() == 1 ? pairs : std::min<std::size_t>(pairs, 2);
  std::vector<GemmSizes> all;
  for (const std::int64_t m : counts) {
    for (std::size_t i = 0; i < for_each_m; ++i) {
      all.push_back({m, gemm.n.value_or(widths.at(all.size() % widths.size())),
                     gemm.k.value_or(depths.at(all.size() % depths.size()))});
    }
  }
  return all;
}

/// From 1 on. The small ones repeat, so that each doubling has as many.
std::vector<std::int64_t> geometric_counts(double ratio, int most) {
  std::vector<std::int64_t> counts{1};
  for (int i = 1; std::pow(ratio, i) <= most; ++i)
    counts.push_back(std::llround(std::pow(ratio, i)));
  return counts;
}

/// The sizes that dynamic dimensions are planned for. M is usually a count of tokens, so it may be
/// anything.
std::vector<GemmSizes> sizes_to_serve(const Gemm& gemm, const Budget& budget) {
  if (gemm.m) return sizes_with(gemm, {*gemm.m});
  constexpr int most = 16384;
  if (budget.is_tight) return sizes_with(gemm, geometric_counts(1.06, most));
  std::vector<std::int64_t> counts;
  for (std::int64_t m = 1; m <= most; m += std::max<std::int64_t>(m / 32, 4)) counts.push_back(m);
  return sizes_with(gemm, counts);
}

/// The same for a few numbers of groups. An expert gets a small share of the tokens, so a few rows
/// for each are as usual as hundreds.
std::vector<GemmSizes> sizes_of_groups(const Gemm& gemm, const Budget& budget) {
  const Grouping grouping = gemm.options.grouping;
  const std::vector<std::int64_t> counts =
      geometric_counts(1.1, std::min(gemm.m.value_or(max_dimension), 4096));
  const bool has_all_rows = grouping == Grouping::k || (grouping == Grouping::rows && gemm.m);
  std::vector<GemmSizes> all;
  for (const GemmSizes& one :
       has_all_rows ? sizes_to_serve(gemm, budget) : sizes_with(gemm, counts)) {
    for (const int groups : {8, 32, 128}) {
      const bool adds_depths = grouping == Grouping::k && !gemm.k;
      all.push_back({has_all_rows ? one.m : one.m * groups, one.n,
                     adds_depths ? one.k * groups / 4 : one.k, groups});
    }
  }
  return all;
}

/// All of them on the card that plans for the target, and once more on its other cards in turn.
std::vector<GemmSizes> on_cards(std::vector<GemmSizes> sizes, const Target& target) {
  for (GemmSizes& each : sizes) each.card = &card_for(target);
  const std::vector<const Card*> others = further_cards_for(target);
  const std::size_t count = sizes.size();
  const std::size_t more = others.empty() ? 0 : std::max(count, others.size());
  for (std::size_t i = 0; i < more; ++i) {
    GemmSizes again = sizes[i % count];
    again.card = others[i % others.size()];
    sizes.push_back(again);
  }
  return sizes;
}

/// A row for each candidate, with the logarithm of its time at each size.
using LogTimes = std::vector<std::vector<double>>;

double mean_cost(const std::vector<double>& a, const std::vector<double>& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                               [](double x, double y) { return std::min(x, y); }) /
         static_cast<double>(a.size());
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

std::vector<std::size_t> best_few(const LogTimes& costs, const Budget& budget) {
  std::vector<std::size_t> chosen;
  while (chosen.size() < budget.most_kernels) {
    const auto [index, gain] = best_addition(costs, chosen);
    if (gain < budget.least_gain) break;
    chosen.push_back(index);
  }
  // The early ones were compromises, which the later ones may have made needless.
  for (std::size_t left = 2 * chosen.size(); left > 0; --left) {
    chosen.erase(chosen.begin());
    const auto [index, gain] = best_addition(costs, chosen);
    if (gain >= budget.least_gain) chosen.push_back(index);
  }
  return chosen;
}

std::vector<double> times_of(const KernelPlan& plan, const std::vector<GemmSizes>& sizes) {
  std::map<const Card*, cost::Rates> rates;
  std::vector<double> times;
  times.reserve(sizes.size());
  for (const auto& [m, n, k, groups, card] : sizes) {
    const cost::Rates& own = rates.try_emplace(card, plan, *card).first->second;
    times.push_back(cost::Estimate(plan, own, m, n, k, groups).nanoseconds);
  }
  return times;
}

/// Leaves out the candidates that are not close to the fastest at any size.
LogTimes contenders(std::vector<KernelPlan>& candidates, const std::vector<GemmSizes>& sizes) {
  constexpr double close = 1.02;
  LogTimes times;
  std::vector<double> fastest(sizes.size(), HUGE_VAL);
  for (const KernelPlan& plan : candidates)
    std::ranges::transform(fastest, times.emplace_back(times_of(plan, sizes)), fastest.begin(),
                           std::ranges::min);
  std::vector<KernelPlan> kept;
  LogTimes logs;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (std::ranges::equal(times[i], fastest,
                           [](double own, double best) { return own > close * best; }))
      continue;
    kept.push_back(std::move(candidates[i]));
    for (double& time : logs.emplace_back(std::move(times[i]))) time = std::log(time);
  }
  candidates = std::move(kept);
  return logs;
}

/// Kernels that agree in this, and split no K, give a row the same bits.
auto arithmetic_of(const KernelPlan& plan) {
  // An interleaved loop takes its last k-block first.
  const int taken_first = plan.interleaved() != nullptr ? plan.schedule.tile.k : 0;
  return std::tuple{plan.gemm.is_transposed(), plan.mainloop.mma.form.k, plan.mainloop.promotion_k,
                    taken_first};
}

/// Keeps the fastest of the families of candidates with one arithmetic.
void keep_one_arithmetic(std::vector<KernelPlan>& candidates, const std::vector<GemmSizes>& sizes) {
  std::map<decltype(arithmetic_of(candidates.front())), std::vector<double>> fastest;
  for (const KernelPlan& plan : candidates) {
    std::vector<double>& so_far =
        fastest.try_emplace(arithmetic_of(plan), sizes.size(), HUGE_VAL).first->second;
    std::ranges::transform(
        so_far, times_of(plan, sizes), so_far.begin(),
        [](double least, double time) { return std::min(least, std::log(time)); });
  }
  const auto best = std::ranges::min_element(fastest, {}, [](const auto& family) {
    return std::reduce(family.second.begin(), family.second.end());
  });
  std::erase_if(candidates,
                [&](const KernelPlan& plan) { return arithmetic_of(plan) != best->first; });
}

/// `planned` gives one kernel from its tuning: that of fixed sizes, or one that was asked for.
std::vector<KernelPlan> choose(const Gemm& gemm, const Target& target, Tuning tuning, Budget budget,
                               const std::function<std::vector<KernelPlan>(const Tuning&)>& find,
                               const std::function<KernelPlan(const Tuning&)>& planned) {
  if (!gemm.options.may_split_k()) tuning.split_k = 1;
  std::vector<KernelPlan> candidates;
  if (!tuning.tile && !tuning.stages) candidates = find(tuning);
  if (candidates.empty()) return {planned(tuning)};
  const std::vector<GemmSizes> open =
      gemm.options.is_grouped() ? sizes_of_groups(gemm, budget) : sizes_to_serve(gemm, budget);
  if (open.size() == 1) budget.most_kernels = 1;
  const std::vector<GemmSizes> sizes = on_cards(open, target);
  if (gemm.options.batch_invariant) keep_one_arithmetic(candidates, sizes);
  const LogTimes costs = contenders(candidates, sizes);
  std::vector<KernelPlan> plans;
  for (const std::size_t index : best_few(costs, budget)) plans.push_back(candidates[index]);
  if (open.size() == 1) {
    const GemmSizes& only = sizes.front();
    return {planned(tuning_at(plans.front(), only.m, only.n, only.k))};
  }
  std::ranges::stable_sort(plans, std::greater(), &KernelPlan::accumulator_bytes);
  return plans;
}

}  // namespace

Tuning tuning_at(KernelPlan plan, std::int64_t m, std::int64_t n, std::int64_t k) {
  plan.schedule.split.most_parts = cost::Estimate(plan, m, n, k).parts;
  return plan.tuning();
}

std::vector<KernelPlan> choose_specialised_kernels(const Gemm& gemm, const Target& target,
                                                   const Tuning& tuning) {
  const Budget usual = gemm.options.is_grouped() ? for_grouped : for_specialised;
  return choose(
      gemm, target, tuning, multiplies_ring_by_warps(target) ? for_mma_sync : usual,
      [&](const Tuning& given) { return specialised_candidates(gemm, target, given); },
      [&](const Tuning& each) { return plan_specialised(gemm, target, each); });
}

std::vector<KernelPlan> choose_interleaved_kernels(const Gemm& gemm, const Target& target,
                                                   const Tuning& tuning) {
  return choose(
      gemm, target, tuning, for_interleaved,
      [&](const Tuning& given) { return interleaved_candidates(gemm, target, given); },
      [&](const Tuning& each) { return InterleavedPlanner(gemm, target).plan(each); });
}

std::vector<KernelPlan> choose_multistage_kernels(const Gemm& gemm, const Target& target,
                                                  const Tuning& tuning, Duty duty) {
  const auto planned = [&](const Tuning& each) {
    return plan_multistage(gemm, target, each, duty);
  };
  // One sparse kernel beside others decides the format for them all.
  const bool is_sparse = gemm.a.is_sparse() || gemm.b.is_sparse();
  if (target.vendor() == Vendor::amd || (duty == Duty::fallback && is_sparse))
    return {planned(tuning)};
  return choose(
      gemm, target, tuning, duty == Duty::main ? for_mma_sync : for_fallback,
      [&](const Tuning& given) {
        return multistage_candidates(gemm, target, given, duty, portable_shared_bytes(target));
      },
      planned);
}

}  // namespace mmagen
