#include "plan/hopper_plan.hpp"

#include "catalog/table.hpp"
#include "plan/tuning.hpp"

namespace mmagen {
namespace {

using Tile = std::array<int, 3>;
constexpr int swizzle_bytes = width_of(Swizzle::bytes_128);

std::vector<Entry> instructions_for(const Gemm& gemm, const Target& target, int n) {
  Request request = gemm.request();
  request.layout_a = gemm.a.k_contiguous ? Order::row : Order::col;
  request.layout_b = gemm.b.k_contiguous ? Order::col : Order::row;
  if (gemm.a.type == Element::f64) {
    request.family = Family::mma;
    request.m = HopperPlan::warp_rows;
    request.k = 8;
  } else {
    request.family = Family::wgmma;
    request.n = n;
  }
  return matching(target, request);
}

SharedTile tile_for(const GemmInput& input, int extent, int depth) {
  const int bytes = bits_of(input.type) / 8;
  return input.k_contiguous ? SharedTile{extent, depth * bytes} : SharedTile{depth, extent * bytes};
}

/// The registers of a consumer's thread that hold sums or results from one step to the next.
int live_registers(const HopperPlan& plan) {
  const int words = plan.strip_sums() * (plan.gemm.accumulator == Element::f64 ? 2 : 1);
  return words * (plan.strips() + (plan.promotes() ? 1 : 0)) +
         plan.held_pieces * HopperPlan::piece_words;
}

/// What is left for those, of the most that a thread can have.
int most_live_registers(const HopperPlan& plan) {
  if (plan.gemm.accumulator == Element::f64) return plan.consumers() == 3 ? 16 : 96;
  const bool is_plain = plan.gemm.sums_are_results();
  if (plan.consumers() == 3) return is_plain ? 128 : 104;
  if (plan.gemm.options.epilogue.beta || !plan.stores_by_tma()) return plan.promotes() ? 192 : 160;
  if (is_plain || plan.tile_m < 256) return 208;
  return plan.promotes() ? 176 : 192;
}

std::optional<HopperPlan::Registers> registers_for(const HopperPlan& plan) {
  if (plan.consumers() == 1 || live_registers(plan) <= 64) return std::nullopt;
  if (live_registers(plan) > 192) return HopperPlan::Registers{24, 240};
  return plan.consumers() == 2 ? HopperPlan::Registers{40, 232} : HopperPlan::Registers{32, 160};
}

/// For a tuning that names no tile.
int usual_width(const HopperPlan& plan) {
  if (plan.gemm.accumulator == Element::f64) return 64;
  return plan.promotes() ? 128 : 256;
}

void choose_tile(HopperPlan& plan, const Target& target, const Tuning& tuning) {
  const Gemm& gemm = plan.gemm;
  const int depth = swizzle_bytes * 8 / bits_of(gemm.a.type);
  const Tile usual{128, usual_width(plan), depth};
  const Tile tile = tuning.tile ? tile_as_seen(gemm, *tuning.tile) : usual;
  std::tie(plan.tile_m, plan.tile_n, plan.tile_k) = std::tuple_cat(tile);
  if (plan.tile_m % 64 != 0 || plan.tile_m > 256 || plan.tile_n > 256 ||
      (plan.tile_n % 16 != 0 && plan.tile_n != 8) ||
      !is_one_of(plan.tile_k, {depth, 2 * depth, 4 * depth})) {
    const auto [down, across] = gemm.is_transposed() ? std::pair{'n', 'm'} : std::pair{'m', 'n'};
    refuse_tile(gemm, usual,
                formatted("{} must be a multiple of 64 up to 256, {} 8 or a multiple of 16 up to "
                          "256, and k {}, {} or {}",
                          down, across, depth, 2 * depth, 4 * depth));
  }
  plan.mma = instructions_for(gemm, target, plan.tile_n).front().describe();
  plan.a_tile = tile_for(gemm.a, plan.tile_m, plan.tile_k);
  plan.b_tile = tile_for(gemm.b, plan.tile_n, plan.tile_k);
  const int bits = bits_of(gemm.d);
  if (gemm.layout_d == Order::row && gemm.accumulator != Element::f64 && bits >= 16 &&
      plan.tile_n * bits >= swizzle_bytes * 8)
    plan.output_tile = {HopperPlan::warp_rows, swizzle_bytes};
  // ptxas wants each instruction to fit in the registers that a thread starts with.
  const bool starts_short = plan.consumers() == 3 && plan.tile_n > 192;
  // With no loop over K to hold them apart, it gives each strip's short sums their own registers.
  const bool has_no_loop =
      plan.promotes() && plan.strips() > 1 && gemm.k.value_or(max_dimension) <= plan.tile_k;
  if (starts_short || has_no_loop || live_registers(plan) > most_live_registers(plan))
    refuse_tile(gemm, usual, "its sums must fit in registers");
  plan.stages = 2;
  if (plan.shared_bytes() > target.shared_bytes)
    refuse_tile(gemm, usual, "two stages of it must fit in shared memory");
}

void choose_cluster(HopperPlan& plan, const Tuning& tuning) {
  const bool one_tile_high = plan.gemm.m.value_or(max_dimension) <= plan.tile_m;
  const bool side_by_side = tuning.side_by_side.value_or(false);
  const SharedTile& shared = side_by_side ? plan.a_tile : plan.b_tile;
  // Each block's share must start where the swizzle's pattern does.
  if (shared.lines % (2 * SharedTile::lines_per_group) != 0) return;
  (side_by_side ? plan.cluster_cols : plan.cluster_rows) =
      tuning.cluster.value_or(one_tile_high && !side_by_side ? 1 : 2);
}

void choose_split(HopperPlan& plan, const Tuning& tuning) {
  plan.split_k = tuning.split_k.value_or(1);
  if (plan.split_k == 1) return;
  if (plan.gemm.accumulator == Element::f16)
    refuse("no_such_split", "tuning.split_k", "f16 sums are not split; use an f32 accumulator");
}

int pieces_to_hold(const HopperPlan& plan, const Tuning& tuning) {
  if (!plan.stores_by_tma() || plan.split_k > 1) return 0;
  if (plan.promotes() && !tuning.held_pieces) return 0;  // Its steps have no time to spare.
  const int room =
      std::max(most_live_registers(plan) - 16 - live_registers(plan), 0) / HopperPlan::piece_words;
  // With no store among them, ptxas starts more of a tile's long activations than it has registers
  // for.
  const int at_once = plan.gemm.options.epilogue.activation > Activation::relu ? 1 : 0;
  return std::min(
      {tuning.held_pieces.value_or(3), room, plan.strips() * plan.strip_pieces() - at_once});
}

void choose_cache_use(HopperPlan& plan, const Tuning& tuning) {
  constexpr int prefetch_bytes = 65536;
  const bool is_small = plan.tile_m * plan.tile_n <= 128 * 64;
  // Small tiles serve a wave or two, in which neighbours do best to share both inputs.
  plan.band = tuning.band.value_or(is_small && plan.cluster_rows > 1 ? 2 : 16 / plan.cluster_rows);
  const SharedTile& weights = plan.gemm.is_transposed() ? plan.a_tile : plan.b_tile;
  plan.prefetch = tuning.prefetch.value_or(std::max(prefetch_bytes / weights.bytes(), 1));
  if (plan.gemm.options.batched) plan.prefetch = 0;  // Its batches may share the weights.
  plan.warm_up = is_small ? 0 : 1;
}

}  // namespace

Tuning HopperPlan::tuning() const {
  const auto unless = [](auto value, auto usual) {
    return value == usual ? std::nullopt : std::optional(value);
  };
  return {.tile = tile_as_seen(gemm, {tile_m, tile_n, tile_k}),
          .stages = stages,
          .split_k = unless(split_k, 1),
          .band = band,
          .cluster = cluster(),
          .side_by_side = unless(cluster_cols > 1, false),
          .transposed = gemm.is_transposed(),
          .held_pieces = held_pieces,
          .prefetch = prefetch};
}

bool hopper_serves(const Gemm& gemm, const Target& target) {
  if (Gemm::packs(gemm.weights()) || gemm.scales_partial_sums()) return false;
  return target.sm == 90 && target.reach == Reach::exact && !gemm.a.is_sparse() &&
         !gemm.b.is_sparse() && !instructions_for(gemm, target, 64).empty();
}

HopperPlan plan_hopper(const Gemm& original, const Target& target, const Tuning& tuning) {
  const bool transposed = tuning.transposed.value_or(original.layout_d == Order::col);
  const Gemm gemm = transposed ? original.transposed() : original;
  HopperPlan plan{.gemm = gemm, .mma = instructions_for(gemm, target, 64).front().describe()};
  choose_tile(plan, target, tuning);
  choose_cluster(plan, tuning);
  choose_split(plan, tuning);
  plan.held_pieces = pieces_to_hold(plan, tuning);
  plan.registers = registers_for(plan);
  while (plan.shared_bytes() <= target.shared_bytes) ++plan.stages;
  const int most = plan.stages - 1;
  plan.stages = tuning.stages.value_or(most);
  check_stages(plan.stages, most, plan.shared_bytes(), target);
  choose_cache_use(plan, tuning);

  return plan;
}

}  // namespace mmagen
