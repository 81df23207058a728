#include "plan/candidates.hpp"

#include <cmath>
#include <map>

#include "plan/gemm_plan.hpp"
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

/// The tuning itself, then those that differ in stages, cluster or band, each with how many do.
std::vector<std::pair<Tuning, int>> variations_of(const Tuning& usual) {
  const int stages = present(usual.stages);
  std::vector<std::optional<int>> clusters{usual.cluster};
  if (usual.cluster) clusters.emplace_back(*usual.cluster == 1 ? 2 : 1);
  std::vector<std::pair<Tuning, int>> all;
  for (const int depth : {stages, stages - 1, stages + 1}) {
    for (const std::optional<int>& cluster : clusters) {
      for (const int band : {8, 16, 2}) {
        Tuning tuning = usual;
        std::tie(tuning.stages, tuning.cluster, tuning.band) = std::tuple{depth, cluster, band};
        const std::array same{depth == stages, cluster == usual.cluster, band == usual.band};
        if (depth >= 2) all.emplace_back(tuning, std::ranges::count(same, false));
      }
    }
  }
  return all;
}

std::vector<Tile> tiles_around(const Tile& usual) {
  std::vector<Tile> tiles;
  for (const int m : {16, 32, 64, 128, 192, 256}) {
    for (const int n : {32, 64, 128, 192, 256}) {
      for (const int k : {usual[2], usual[2] / 2}) tiles.push_back({m, n, k});
    }
  }
  return tiles;
}

}  // namespace

std::vector<Tuning> tuning_candidates(const Spec& spec, const Target& target, std::int64_t m,
                                      std::int64_t n, std::int64_t k) {
  constexpr double cost_of_a_change = 1.15;
  const std::optional<Tuning> untuned = planned(spec, target, {});
  if (!untuned) return {};
  std::multimap<double, Tuning> by_cost;
  for (const Tile& tile : tiles_around(present(untuned->tile))) {
    const std::optional<Tuning> usual = planned(spec, target, {.tile = tile});
    if (!usual) continue;
    for (const auto& [tuning, changes] : variations_of(*usual)) {
      if (planned(spec, target, tuning))
        by_cost.emplace(cost_of(tile, m, n, k) * std::pow(cost_of_a_change, changes), tuning);
    }
  }
  std::vector<Tuning> candidates;
  candidates.reserve(by_cost.size());
  for (const auto& [cost, tuning] : by_cost) candidates.push_back(tuning);
  return candidates;
}

}  // namespace mmagen
