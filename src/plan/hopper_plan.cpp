#include "plan/hopper_plan.hpp"

#include <numeric>
#include "catalog/table.hpp"
#include "plan/hopper_feeds.hpp"
#include "plan/hopper_registers.hpp"
#include "plan/tuning.hpp"
#include "plan/warp_plan.hpp"

namespace mmagen {
namespace {

using Tile = std::array<int, 3>;

std::vector<Entry> instructions_for(const Gemm& gemm, const Target& target, int n) {
  Request request = gemm.request();
  if (gemm.expands_weights()) request.a_from = Place::registers;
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

Gemm as_multiplied(const Gemm& original, bool transposed) {
  Gemm gemm = transposed ? original.transposed() : original;
  for (GemmInput* input : {&gemm.a, &gemm.b})
    input->k_contiguous |= Gemm::packs(*input);  // As packing leaves it.
  return gemm;
}

/// Gives why the tile cannot be, or nothing.
std::string take_tile(HopperPlan& plan, const Target& target, const Tile& tile) {
  const int depth = line_depth(plan.gemm);
  std::tie(plan.tile_m, plan.tile_n, plan.tile_k) = std::tuple_cat(tile);
  if (plan.tile_m % 64 != 0 || plan.tile_m > 256 || plan.tile_n > 256 ||
      (plan.tile_n % 16 != 0 && plan.tile_n != 8) ||
      !is_one_of(plan.tile_k, {depth, 2 * depth, 4 * depth})) {
    const auto [down, across] =
        plan.gemm.is_transposed() ? std::pair{'n', 'm'} : std::pair{'m', 'n'};
    return formatted(
        "{} must be a multiple of 64 up to 256, {} 8 or a multiple of 16 up to "
        "256, and k {}, {} or {}",
        down, across, depth, 2 * depth, 4 * depth);
  }
  plan.mma = instructions_for(plan.gemm, target, plan.tile_n).front().describe();
  plan.feeds = feeds_for(plan);
  plan.output_tile = output_tile_for(plan);
  plan.stages = 2;
  if (spare_registers(plan) < 0) return "its sums must fit in registers";
  return plan.shared_bytes() > target.shared_bytes ? "two stages of it must fit in shared memory"
                                                   : "";
}

/// Without a tuning's, or to suggest in its place, the widest that fits.
void choose_tile(HopperPlan& plan, const Target& target, const Tuning& tuning) {
  const std::string why =
      tuning.tile ? take_tile(plan, target, tile_as_seen(plan.gemm, *tuning.tile)) : "";
  if (tuning.tile && why.empty()) return;
  Tile usual{128, 256, line_depth(plan.gemm)};
  while (usual[1] > 8 && !take_tile(plan, target, usual).empty()) usual[1] /= 2;
  if (tuning.tile) refuse_tile(plan.gemm, usual, why);
}

void choose_cluster(HopperPlan& plan, const Tuning& tuning) {
  const bool one_tile_high = plan.gemm.m.value_or(max_dimension) <= plan.tile_m;
  const bool side_by_side = tuning.side_by_side.value_or(false);
  Feed& shared = plan.feeds[side_by_side ? 0 : 1];
  // Each block's share must start where the swizzle's pattern does.
  if (shared.is_swizzled && shared.lines % (2 * SharedTile::lines_per_group) != 0) return;
  shared.sharers = tuning.cluster.value_or(one_tile_high && !side_by_side ? 1 : 2);
  (side_by_side ? plan.cluster_cols : plan.cluster_rows) = shared.sharers;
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
  const int room = std::max(spare_registers(plan) - 16, 0) / HopperPlan::piece_words;
  // With no store among them, ptxas starts more of a tile's long activations than it has registers
  // for.
  const int at_once = plan.gemm.options.epilogue.activation > Activation::relu ? 1 : 0;
  return std::min(
      {tuning.held_pieces.value_or(3), room, plan.strips() * plan.strip_pieces() - at_once});
}

int stages_that_fit(HopperPlan plan, const Target& target, int output_buffers) {
  plan.output_buffers = output_buffers;
  while (plan.shared_bytes() <= target.shared_bytes) ++plan.stages;
  return plan.stages - 1;
}

/// Weights that pass a few tokens stream fastest with so many bytes in flight, and no more.
int streaming_stages(const HopperPlan& plan) {
  const int each = plan.feeds[0].bytes();
  if (plan.weights) return std::max(65536 / each, 4);
  return std::max((plan.split_k > 1 ? 131072 : 98304) / each, 3);
}

void choose_stages(HopperPlan& plan, const Target& target, const Tuning& tuning) {
  const int with_two = stages_that_fit(plan, target, 2);
  const int most = stages_that_fit(plan, target, 1);
  // A short ring gains more from a further stage than from the second buffer.
  int usual = with_two < 5 && bits_of(plan.gemm.d) == 16 ? most : with_two;

  if (plan.gemm.is_transposed() && plan.tile_n <= 32)
    usual = std::min(usual, streaming_stages(plan));
  plan.stages = tuning.stages.value_or(usual);
  if (plan.stages > with_two) plan.output_buffers = 1;
  check_stages(plan.stages, most, plan.shared_bytes(), target);
}

void choose_head_start(HopperPlan& plan, const Tuning& tuning) {
  if (plan.consumers() != 2) return;
  const int usual = plan.stores_by_tma() && !plan.is_small() && !plan.promotes() ? 2 : 0;
  plan.head_start = std::min(tuning.head_start.value_or(usual), plan.stages - 2);
}

void choose_cache_use(HopperPlan& plan, const Tuning& tuning) {
  const int prefetch_bytes = plan.weights ? 32768 : 65536;
  // In a wave or two, neighbours do best to share both inputs.
  plan.band =
      tuning.band.value_or(plan.is_small() && plan.cluster_rows > 1 ? 2 : 16 / plan.cluster_rows);
  const Feed& weights = plan.feeds[plan.gemm.is_transposed() ? 0 : 1];
  plan.prefetch = tuning.prefetch.value_or(std::max(prefetch_bytes / weights.bytes(), 1));
  if (plan.gemm.options.batched) plan.prefetch = 0;  // Its batches may share the weights.
  plan.warm_up = plan.is_small() ? 0 : 1;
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
          .prefetch = prefetch,
          .head_start = head_start};
}

ScaleLines HopperPlan::scale_lines(Role side) const {
  const GemmInput& input = side == Role::a ? gemm.a : gemm.b;
  if (!gemm.scales_partial_sums() || !input.scales_along_k()) return {};
  // A tile's rows start at a multiple of 16 and its columns at one of tile_n. A whole side is 0.
  const int block = present(input.scaling).rows;
  if (side == Role::a)
    return block % warp_rows == 0 ? ScaleLines{warp_rows, tile_m / warp_rows, strips()}
                                  : ScaleLines{1, tile_m, 2 * strips()};
  const int span = std::gcd(block, tile_n);
  return span >= 8 ? ScaleLines{span, tile_n / span, tile_n / span}
                   : ScaleLines{1, tile_n, tile_n / 4};
}

int HopperPlan::batch_slices() const {
  constexpr int most = 4;
  if (promotes()) return round_k() / mma.form.k;
  return slice_registers() == 0 ? slices() : std::min(slices() / 2, most);
}

int HopperPlan::arriving_bytes() const {
  int sum = 0;
  for (const Feed& feed : feeds) sum += feed.bytes();
  return sum;
}

int HopperPlan::bytes_per_128(bool of_b) const {
  int sum = 0;
  for (const Feed& feed : feeds) {
    if (feed.is_of_b != of_b) continue;
    const int own =
        128 * feed.element_bytes * feed.unit_elements / (feed.unit_k * feed.rows_per_line);
    sum += own * feed.boxes() * feed.box_bytes / feed.line_bytes;  // A box may reach past the tile.
  }
  return sum;
}

std::optional<bool> forced_transposition(const Gemm& gemm) {
  if (!gemm.a.is_sparse() && !gemm.b.is_sparse() && !gemm.expands_weights()) return std::nullopt;
  return !gemm.a.is_sparse();
}

bool hopper_serves(const Gemm& gemm, const Target& target) {
  if (target.sm != 90 || target.reach != Reach::exact) return false;
  const std::vector<Entry> entries =
      instructions_for(as_multiplied(gemm, forced_transposition(gemm).value_or(false)), target, 64);
  if (entries.empty()) return false;
  return !gemm.scales_partial_sums() ||
         (bits_of(gemm.accumulator) == 32 && gemm.shortest_block() >= entries.front().form.k);
}

HopperPlan plan_hopper(const Gemm& original, const Target& target, const Tuning& tuning) {
  const bool transposed = forced_transposition(original).value_or(
      tuning.transposed.value_or(original.layout_d == Order::col));
  const Gemm gemm = as_multiplied(original, transposed);
  HopperPlan plan{.gemm = gemm};
  if (gemm.expands_weights()) plan.weights.emplace(gemm, present(warp_instruction(gemm, target)));
  choose_split(plan, tuning);
  choose_tile(plan, target, tuning);
  choose_cluster(plan, tuning);
  plan.held_pieces = pieces_to_hold(plan, tuning);
  plan.registers = registers_for(plan);
  choose_stages(plan, target, tuning);
  choose_cache_use(plan, tuning);
  choose_head_start(plan, tuning);
  return plan;
}

}  // namespace mmagen
