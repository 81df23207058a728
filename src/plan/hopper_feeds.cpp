#include "plan/hopper_feeds.hpp"

#include "plan/plane.hpp"

namespace mmagen {
namespace {

constexpr int swizzle_bytes = width_of(Swizzle::bytes_128);

Feed feed_for(const GemmInput& input, bool is_of_b, int extent, int depth) {
  const int bytes = bits_of(input.type) / 8;
  Feed feed{.name = is_of_b ? "b" : "a",
            .is_of_b = is_of_b,
            .element_bytes = bytes,
            .k_contiguous = input.k_contiguous,
            .lines = input.k_contiguous ? extent : depth,
            .line_bytes = (input.k_contiguous ? depth : extent) * bytes,
            .box_bytes = swizzle_bytes,
            .rows_per_line = input.is_sparse() ? 2 : 1};  // See paired_rows.hpp.
  feed.lines /= feed.rows_per_line;
  return feed;
}

/// A matrix that packing made, with `unit_bytes` in a line for every `unit_k` of K.
Feed packed_feed(const HopperPlan& plan, std::string name, int unit_bytes, int unit_k) {
  constexpr int word = 4;
  constexpr int widest_box = 256 * word;
  const int line_bytes = ceil_div(plan.tile_k, unit_k) * unit_bytes;
  return {.name = std::move(name),
          .element_bytes = word,
          .lines = plan.tile_m / HopperPlan::warp_rows,
          .line_bytes = line_bytes,
          .box_bytes = std::min(line_bytes, widest_box),
          .rows_per_line = HopperPlan::warp_rows,
          .is_swizzled = false,
          .unit_elements = unit_bytes / word,
          .unit_k = unit_k};
}

}  // namespace

std::vector<Feed> feeds_for(const HopperPlan& plan) {
  constexpr int box_alignment = 128;
  const std::optional<WeightFormat>& weights = plan.weights;
  std::vector feeds{weights ? packed_feed(plan, "codes", weights->chunk_bytes(), weights->chunk_k())
                            : feed_for(plan.gemm.a, false, plan.tile_m, plan.tile_k),
                    feed_for(plan.gemm.b, true, plan.tile_n, plan.tile_k)};
  if (weights && weights->has_factors())
    feeds.push_back(packed_feed(plan, "factors", weights->record_bytes(), weights->group_k));
  if (plan.gemm.a.is_sparse())
    feeds.push_back(
        packed_feed(plan, "metadata", 4 * packed_metadata(plan.mma).extent().col, plan.mma.form.k));
  for (int end = 0; Feed& feed : feeds) {
    feed.offset = round_up(end, box_alignment);
    end = feed.offset + feed.bytes();
  }
  return feeds;
}

SharedTile output_tile_for(const HopperPlan& plan) {
  const int bits = bits_of(plan.gemm.d);
  if (plan.gemm.accumulator == Element::f64 || bits < 16 || plan.tile_n < plan.piece_cols())
    return {};
  if (plan.gemm.layout_d == Order::row) return {HopperPlan::warp_rows, swizzle_bytes};
  return {plan.piece_cols(), HopperPlan::warp_rows * bits / 8,
          bits == 16 ? Swizzle::bytes_32 : Swizzle::bytes_64};
}

}  // namespace mmagen
