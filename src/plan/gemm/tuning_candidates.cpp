#include "plan/gemm/tuning_candidates.hpp"

#include <map>

#include "plan/gemm/cost.hpp"
#include "plan/gemm/gemm_plan.hpp"
#include "plan/gemm/kernel_choice.hpp"
#include "plan/gemm/specialised.hpp"
#include "plan/gemm/specialised_candidates.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

using Tile = std::array<int, 3>;

/// The plan's choices, or nothing if the tuning is refused.
std::optional<Tuning> planned(Spec spec, const Target& target, const Tuning& tuning) {
  spec.tuning = tuning;
  try {
    return with_choices(spec, plan_gemm(spec, target)).tuning;
  } catch (const Refused&) {
    return std::nullopt;
  }
}

/// A rough time: waves of tiles, each of which pays for its products and for its loads.
double cost_of(const Tile& tile, std::int64_t m, std::int64_t n, std::int64_t k) {
  constexpr int typical_multiprocessors = 128;
  constexpr int products_per_load = 48;
  const std::int64_t waves =
      ceil_div(ceil_div(m, tile[0]) * ceil_div(n, tile[1]), typical_multiprocessors);
  return static_cast<double>(waves * round_up(k, tile[2])) *
         (tile[0] * tile[1] + products_per_load * (tile[0] + tile[1]));
}

/// The tuning itself, then those with one choice changed.
std::vector<Tuning> variations_of(const Tuning& usual) {
  std::vector all{usual};
  const auto vary = [&](std::optional<int> Tuning::* choice, std::initializer_list<int> values) {
    for (const int value : values) {
      if (usual.*choice && value != usual.*choice) all.emplace_back(usual).*choice = value;
    }
  };
  const int stages = present(usual.stages);
  vary(&Tuning::stages, {std::max(stages - 1, 2), stages + 1});
  vary(&Tuning::band, {1, 4, 16});
  vary(&Tuning::head_start, {0, 1, 2});
  vary(&Tuning::held_pieces, {2, 4});
  vary(&Tuning::prefetch, {usual.prefetch.value_or(0) / 2, usual.prefetch.value_or(0) * 2});
  return all;
}

std::vector<Tile> tiles_around(const Tile& usual) {
  std::vector<Tile> tiles;
  for (const int m : {16, 32, 64, 128, 192, 256}) {
    for (const int n : {32, 64, 128, 192, 256}) {
      for (const int k : {usual[2], usual[2] * 2, usual[2] / 2}) tiles.push_back({m, n, k});
    }
  }
  return tiles;
}

/// Each tile and schedule with its usual choices, and a guess at its time.
std::multimap<double, Tuning> guesses(const Spec& spec, const Target& target, std::int64_t m,
                                      std::int64_t n, std::int64_t k) {
  std::multimap<double, Tuning> by_time;
  const Gemm gemm(spec);
  if (specialised_serves(gemm, target)) {
    for (const KernelPlan& plan : specialised_candidates(gemm, target))
      by_time.emplace(cost::Estimate(plan, m, n, k).nanoseconds, tuning_at(plan, m, n, k));
    return by_time;
  }
  // Any hint keeps the plan to the one kernel that a tuning describes.
  const std::optional<Tuning> usual = planned(spec, target, {.band = 8});
  for (const Tile& tile : usual ? tiles_around(present(usual->tile)) : std::vector<Tile>()) {
    if (const auto tuning = planned(spec, target, {.tile = tile}))
      by_time.emplace(cost_of(tile, m, n, k), *tuning);
  }
  return by_time;
}

}  // namespace

std::vector<Tuning> tuning_candidates(const Spec& spec, const Target& target, std::int64_t m,
                                      std::int64_t n, std::int64_t k) {
  constexpr double cost_of_a_change = 1.1;
  constexpr double hopeless = 3;
  const std::multimap<double, Tuning> usual = guesses(spec, target, m, n, k);
  std::multimap<double, Tuning> by_cost;
  for (const auto& [time, start] : usual) {
    if (time > hopeless * usual.begin()->first) break;
    for (const Tuning& tuning : variations_of(start)) {
      if (const auto accepted = planned(spec, target, tuning))
        by_cost.emplace(tuning == start ? time : time * cost_of_a_change, *accepted);
    }
  }
  std::vector<Tuning> candidates;
  candidates.reserve(by_cost.size());
  for (const auto& [cost, tuning] : by_cost) add_once(candidates, tuning);
  return candidates;
}

}  // namespace mmagen
