#include "kernels/gemm/hopper_kernel.hpp"

#include "ir/ops/matrix.hpp"
#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/gemm/epilogue.hpp"
#include "kernels/gemm/stage_ring.hpp"
#include "kernels/gemm/tma_epilogue.hpp"
#include "kernels/shared_operand.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

constexpr int rows_per_warp = 16;

Layout accumulators_of_warp(const Instruction& wgmma) {
  return {{{4, cols(2)}, {8, rows(1)}}, wgmma.d.layout.slot};
}

class Schedule {
 public:
  explicit Schedule(const HopperConstants& constants)
      : c_(constants), plan_(c_.plan), gemm_(plan_.gemm), ring_(c_) {}

  [[nodiscard]] FunctionRef kernel(std::string name) const {
    Scope b(c_.parts, {.name = std::move(name),
                       .summary = formatted(
                           "The first warpgroup loads and the others multiply. Blocks stay until "
                           "the tiles run out.{}",
                           gemm_.is_transposed() ? transposed_note : ""),
                       .side = Side::kernel,
                       .launch = {c_.threads, c_.cluster_size, c_.shared_bytes}});
    std::vector maps{b.parameter("a_map", tensor_map), b.parameter("b_map", tensor_map)};
    if (plan_.stores_by_tma()) maps.push_back(b.parameter("d_map", tensor_map));
    b.when(ops::thread_index() == 0, [&] {
      for (const Value& map : maps) b.run(ops::tma_prefetch_map(), {map});
      ring_.initialize(b);
    });
    b.run(plan_.cluster == 1 ? ops::sync_block() : ops::sync_cluster());
    b.blank_line();
    constexpr int producer_warps = HopperPlan::warps_per_warpgroup;
    const Value warp = b.let("warp", ops::warp_uniform(ops::thread_index() / 32));
    b.when(
        warp < producer_warps,
        [&] {
          if (plan_.registers) b.run(ops::give_up_registers(plan_.registers->producer));
          b.when(warp == 0, [&] {
            b.when(ops::elect_one(), [&] { b.run_with(producer(), {maps[0], maps[1]}); });
          });
        },
        [&] {
          if (plan_.registers) b.run(ops::take_registers(plan_.registers->consumer));
          std::vector arguments{warp - producer_warps};
          if (plan_.stores_by_tma()) arguments.push_back(maps[2]);
          b.run_with(consumer(), arguments);
        });
    return b.finish();
  }

 private:
  struct Source {
    std::string name;
    const GemmInput& input;
    const SharedTile& tile;
    Value map;
    Value share;  ///< The first of the lines that this block loads.
    FunctionRef load;
  };

  /// A box is as wide as the swizzle, so a tile whose lines run along M or N takes several.
  void load_tile(Scope& b, const Source& source, const Value& address, const Value& across,
                 const Value& k_first, const Value& batch, const Value& barrier) const {
    const int box_cols = source.tile.width() * 8 / bits_of(source.input.type);
    const auto [col, row] =
        source.input.k_contiguous ? std::pair{k_first, across} : std::pair{across, k_first};
    b.unrolled("box", source.tile.panels(), [&, col = col, row = row](const Value& box) {
      std::vector arguments{
          address + box * source.tile.panel_bytes() + source.share * c_.line_bytes, source.map,
          col + box * box_cols, row + source.share};
      if (gemm_.options.batched)
        arguments.push_back(select(b["stride_" + source.name] != 0, batch, 0));
      arguments.push_back(barrier);
      b.run(source.load, arguments);
    });
  }

  [[nodiscard]] FunctionRef producer() const {
    Scope b(c_.parts, {.name = "produce", .summary = "Producer: one thread keeps the ring full."});
    const bool batched = gemm_.options.batched;
    const Source a{
        "a", gemm_.a, plan_.a_tile, b.parameter("a_map", tensor_map), 0, ops::tma_load(batched)};
    Source of_b{"b", gemm_.b, plan_.b_tile, b.parameter("b_map", tensor_map), 0, a.load};
    const bool clustered = plan_.cluster > 1;
    if (clustered) {
      b.note("Each block of the cluster loads its share of B's tile for all of them.");
      of_b.share = b.let("share", ops::rank_in_cluster() * (plan_.b_tile.lines / c_.cluster_size));
      of_b.load = ops::tma_multicast(plan_.cluster, batched);
    }
    const Value step = b.variable("step", literal(u32, 0));
    c_.order.for_each_tile(b, [&](const TilePlace& tile) {
      b.loop("k_first", {.end = b["k"], .step = c_.tile_k}, [&](const Value& k_first) {
        ring_.acquire(b, step);
        const Value stage = b.let("stage", ring_.stage_address(step));
        load_tile(b, a, stage, tile.row, k_first, tile.batch, ring_.full_barrier(step));
        load_tile(b, of_b, stage + c_.a_bytes, tile.col, k_first, tile.batch,
                  ring_.full_barrier(step));
        b.assign(step, step + 1);
      });
    });
    if (clustered) {
      b.note("The other block still arrives at this one's barriers, so it must not exit yet.");
      ring_.drain(b, step);
    }
    return b.finish();
  }

  void multiply_stage(Scope& b, const Value& acc, const Value& step, const Value& a_offset,
                      const Value& started) const {
    const int slices = plan_.tile_k / plan_.mma.form.k;
    const auto describe = [&](const char* name, const GemmInput& input, const SharedTile& tile,
                              const Value& offset) {
      const std::string function =
          input.k_contiguous ? "describe_tile" : formatted("describe_{}_tile", name);
      const Value first = b.let(formatted("{}_descriptor", name),
                                call(wgmma_descriptor(function, tile, !input.k_contiguous),
                                     {ring_.stage_address(step) + offset}));
      return std::pair{first, (input.k_contiguous ? tile.line_bytes : tile.panel_bytes()) / slices /
                                  SharedTile::chunk_bytes};
    };
    const auto a = describe("a", gemm_.a, plan_.a_tile, a_offset);
    const auto of_b = describe("b", gemm_.b, plan_.b_tile, c_.a_bytes);
    b.run(ops::wgmma_fence());
    b.unrolled("slice", slices, [&](const Value& slice) {
      b.note("A descriptor counts 16-byte chunks. The first product overwrites the accumulators.");
      b.run(ops::wgmma(plan_.mma, *acc.variable()),
            {acc, a.first + slice * a.second, of_b.first + slice * of_b.second,
             started || slice > 0});
    });
    b.run(ops::wgmma_commit());
  }

  void accumulate(Scope& b, const Value& acc, const Value& step, const Value& a_offset) const {
    b.loop("k_first", {.end = b["k"], .step = c_.tile_k}, [&](const Value& k_first) {
      ring_.wait_until_full(b, step);
      multiply_stage(b, acc, step, a_offset, k_first > 0);
      b.note("This batch is still running, so only the stage before it is free.");
      b.run(ops::wgmma_wait(), {1});
      b.when(k_first > 0, [&] { ring_.release(b, step - 1); });
      b.assign(step, step + 1);
    });
    b.run(ops::wgmma_wait({*acc.variable()}), {acc, 0});
    b.when(b["k"] > 0, [&] { ring_.release(b, step - 1); });
  }

  Value accumulate_with_promotion(Scope& b, const Value& part, const Value& step,
                                  const Value& a_offset) const {
    const int count = part.variable()->count;
    b.note("wgmma's FP8 sums are short, so each stage's is added in f32.");
    Value total = b.declare(array_of("total", f32, count, Storage::variable), 0);
    b.loop("k_first", {.end = b["k"], .step = c_.tile_k}, [&](const Value& /*k_first*/) {
      ring_.wait_until_full(b, step);
      multiply_stage(b, part, step, a_offset, literal(boolean, 0));
      b.run(ops::wgmma_wait({*part.variable()}), {part, 0});
      ring_.release(b, step);
      b.unrolled("i", count, [&](const Value& i) { b.assign(total[i], total[i] + part[i]); });
      b.assign(step, step + 1);
    });
    return total;
  }

  [[nodiscard]] FunctionRef consumer() const {
    Scope b(c_.parts,
            {.name = "consume",
             .summary = "Consumer: a warpgroup multiplies 64 rows of each tile, and stores them."});
    const Value warp = b.parameter("warp", u32);
    const Value d_map = plan_.stores_by_tma() ? b.parameter("d_map", tensor_map) : Value();
    const Value a_offset = b.let(
        "a_offset", warp / HopperPlan::warps_per_warpgroup * plan_.mma.form.m * c_.line_bytes);
    const auto declare_accumulators = [&] {
      return b.declare(array_of("acc", register_for(gemm_.accumulator), plan_.mma.d.registers(),
                                Storage::variable),
                       0);
    };
    // Kept from tile to tile they need no clearing, but then the results cannot take their
    // registers.
    const Value kept = gemm_.sums_are_results() ? declare_accumulators() : Value();
    const Value step = b.variable("step", literal(u32, 0));
    const GemmEpilogue epilogue(c_.parts, gemm_, accumulators_of_warp(plan_.mma));
    c_.order.for_each_tile(b, [&](const TilePlace& tile) {
      const Value acc = gemm_.sums_are_results() ? kept : declare_accumulators();
      Value sums = acc;
      if (gemm_.needs_promotion(plan_.mma)) {
        sums = accumulate_with_promotion(b, acc, step, a_offset);
      } else {
        accumulate(b, acc, step, a_offset);
      }
      const TilePlace rows{b.let("warp_row", tile.row + cast(i32, warp * rows_per_warp)), tile.col,
                           tile.batch};
      const TilePlace lane = epilogue.of_lane(rows, ops::thread_index() % 32);
      const Value results = epilogue.finish(b, sums, lane);
      if (!plan_.stores_by_tma()) return epilogue.store(b, results, lane);
      b.run_with(tma_epilogue(c_),
                 b.with_batch({d_map, results, warp, rows.row, rows.col}, rows.batch));
    });
    if (plan_.stores_by_tma()) {
      b.note("Shared memory must outlive the stores that read it.");
      b.run(ops::wait_for_stores(), {0});
    }
    return b.finish();
  }

  const HopperConstants& c_;
  const HopperPlan& plan_;
  const Gemm& gemm_;
  StageRing ring_;
};

}  // namespace

FunctionRef hopper_kernel(std::string name, const HopperConstants& constants) {
  return Schedule(constants).kernel(std::move(name));
}

}  // namespace mmagen::kernels
