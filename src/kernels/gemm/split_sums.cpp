#include "kernels/gemm/split_sums.hpp"

#include "ir/ops/memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/gemm/numbers.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

FunctionRef add_parts(const HopperConstants& c, const std::vector<Value>& strips) {
  const HopperPlan& plan = c.plan;
  const Scalar type = register_for(plan.gemm.sums_type());
  const int per_chunk = Gemm::vector_bytes * 8 / bits_of(type);
  const int chunks = plan.strip_sums() / per_chunk;
  constexpr int warp_chunk_bytes = 32 * Gemm::vector_bytes;
  Scope b(c.parts, {.name = "add_parts",
                    .summary = "Each warp leaves its sums in the workspace. The last to arrive "
                               "adds all the parts, always in the same order, and gets true.",
                    .result = boolean});
  std::vector<Value> all_sums;
  all_sums.reserve(strips.size());

  for (const Value& strip : strips) all_sums.push_back(b.parameter(*strip.variable()));
  const Value share = b.parameter("share", u32);
  const Value split_tiles = b.parameter("split_tiles", u32);
  const Value rows = b.parameter("rows", u32);
  const Value parts = b["parts"];
  const Value lane = b.let("lane", ops::thread_index() % 32);
  const Value rank = plan.cluster() == 1 ? 0 : ops::rank_in_cluster();
  const auto slot = [&](const Value& of_share) {
    return (of_share * c.cluster_size + rank) * (c.tile_m / HopperPlan::warp_rows) + rows;
  };
  const auto place = [&](const Value& of_share) {
    return b["workspace"] +
           (HopperPlan::counters_bytes + slot(of_share) * (chunks * warp_chunk_bytes) + lane * 16);
  };
  const auto for_each_chunk = [&](const std::function<void(const Value& sums, const Value& first,
                                                           const Value& offset)>& body) {
    for (int strip = 0; const Value& sums : all_sums) {
      const int first = strip++ * HopperPlan::warps_per_warpgroup * chunks;
      b.unrolled("chunk", chunks, [&](const Value& chunk) {
        body(sums, chunk * per_chunk, (first + chunk) * warp_chunk_bytes);
      });
    }
  };
  const Value own = b.let("own", place(share));
  for_each_chunk([&](const Value& strip, const Value& first, const Value& offset) {
    std::vector<Value> sums = elements_of(strip, first, per_chunk);
    sums.insert(sums.begin(), own + offset);
    b.run(ops::store_to_l2(type, per_chunk), sums);
  });
  const Value tile = b.let("tile", share % split_tiles);
  const Value counter = b.let("counter", cast(pointer_to(u32), b["workspace"]) + slot(tile));
  const Value before = b.variable("before", literal(u32, 0));
  b.run(ops::sync_warp());
  b.when(lane == 0, [&] { b.assign(before, ops::count_in(counter)); });
  b.run(ops::sync_warp());
  const Value is_last = b.let("is_last", ops::warp_uniform(before) == parts - 1);
  b.when(is_last, [&] {
    b.when(lane == 0, [&] { b.assign(counter[0], 0); });
    for (const Value& sums : all_sums)
      b.unrolled("i", plan.strip_sums(), [&](const Value& i) { b.assign(sums[i], 0); });
    // Loads in flight together hide each other's latency.
    const int together = std::clamp(16 / chunks / plan.strips(), 1, plan.split_k);
    b.loop("first", {.end = parts, .step = together}, [&](const Value& first) {
      b.unrolled("j", together, [&](const Value& j) {
        const Value part = b.let("part", together == 1 ? first : smaller(first + j, parts - 1));
        const Value other = b.let("other", place(tile + part * split_tiles));
        const Value counts = together == 1 ? Value() : b.let("counts", first + j < parts);
        for_each_chunk([&](const Value& strip, const Value& slot, const Value& offset) {
          const Value terms = b.declare(
              array_of(strip.variable()->name + "_terms", type, per_chunk, Storage::variable));
          std::vector arguments = elements_of(terms, 0, per_chunk);
          arguments.push_back(other + offset);
          b.run(ops::load_from_l2(type, per_chunk), arguments);
          for (int i = 0; const Value& sum : elements_of(strip, slot, per_chunk)) {
            const Value with_term = plus(sum, terms[i++]);
            b.assign(sum, counts ? select(counts, with_term, sum) : with_term);
          }
        });
      });
    });
  });
  b.give(is_last);
  return b.finish();
}

}  // namespace mmagen::kernels
