#include "plan/hopper_plan.hpp"

#include "catalog/table.hpp"
#include "plan/tuning.hpp"

namespace mmagen {
namespace {

using Tile = std::array<int, 3>;
constexpr int swizzle_bytes = width_of(Swizzle::bytes_128);

Gemm oriented(const Gemm& gemm) { return gemm.layout_d == Order::row ? gemm : gemm.transposed(); }

std::vector<Entry> wgmmas_for(const Gemm& gemm, const Target& target, int n) {
  Request request = gemm.request();
  request.family = Family::wgmma;
  request.n = n;
  request.layout_a = gemm.a.k_contiguous ? Order::row : Order::col;
  request.layout_b = gemm.b.k_contiguous ? Order::col : Order::row;
  return matching(target, request);
}

SharedTile tile_for(const GemmInput& input, int extent, int depth) {
  const int bytes = bits_of(input.type) / 8;
  return input.k_contiguous ? SharedTile{extent, depth * bytes} : SharedTile{depth, extent * bytes};
}

/// Promotion needs a second set of accumulators.
int widest_tile(const Gemm& gemm, const Target& target) {
  return gemm.needs_promotion(wgmmas_for(gemm, target, 64).front().describe()) ? 128 : 256;
}

Tile tile_of(const Gemm& gemm, const Target& target, const Tuning& tuning) {
  const int depth = swizzle_bytes * 8 / bits_of(gemm.a.type);
  const Tile usual{128, widest_tile(gemm, target), depth};
  const Tile tile = tuning.tile ? tile_as_seen(gemm, *tuning.tile) : usual;
  if (is_one_of(tile[0], {64, 128}) && tile[1] % 64 == 0 && tile[1] <= usual[1] && tile[2] == depth)
    return tile;
  const auto [down, across] = gemm.is_transposed() ? std::pair{'n', 'm'} : std::pair{'m', 'n'};
  refuse_tile(gemm, usual,
              formatted("{} must be 64 or 128, {} a multiple of 64 up to {}, and k {}", down,
                        across, usual[1], depth));
}

}  // namespace

bool hopper_serves(const Gemm& gemm, const Target& target) {
  return !gemm.a.is_sparse() && !gemm.b.is_sparse() &&
         !wgmmas_for(oriented(gemm), target, 64).empty();
}

HopperPlan plan_hopper(const Gemm& original, const Target& target, const Tuning& tuning) {
  const Gemm gemm = oriented(original);
  const auto [tile_m, tile_n, tile_k] = tile_of(gemm, target, tuning);
  const bool one_tile_high = gemm.m.value_or(max_dimension) <= tile_m;
  HopperPlan plan{.gemm = gemm,
                  .mma = wgmmas_for(gemm, target, tile_n).front().describe(),
                  .tile_m = tile_m,
                  .tile_n = tile_n,
                  .tile_k = tile_k,
                  .stages = 1,
                  .cluster = tuning.cluster.value_or(one_tile_high ? 1 : 2),
                  .band = tuning.band.value_or(8),
                  .a_tile = tile_for(gemm.a, tile_m, tile_k),
                  .b_tile = tile_for(gemm.b, tile_n, tile_k)};
  if (bits_of(gemm.d) >= 16) plan.output_tile = {16, swizzle_bytes};
  // Three warpgroups start with 168 registers a thread: too few for 128 accumulators and the rest.
  const int accumulators = tile_n / (gemm.needs_promotion(plan.mma) ? 1 : 2);
  if (plan.consumers() == 2 && accumulators > 64) plan.registers = {40, 232};
  while (plan.shared_bytes() <= target.shared_bytes) ++plan.stages;
  const int most = plan.stages - 1;
  plan.stages = tuning.stages.value_or(most);
  check_stages(plan.stages, most, plan.shared_bytes(), target);
  return plan;
}

}  // namespace mmagen
