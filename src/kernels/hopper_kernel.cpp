#include "kernels/hopper_kernel.hpp"

#include "ir/ops/matrix.hpp"
#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/shared_operand.hpp"
#include "kernels/stage_ring.hpp"
#include "kernels/tile_order.hpp"
#include "kernels/tma_epilogue.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

struct Sizes {
  Value m, n, k;
};

Sizes size_parameters(Builder& b) {
  return {b.parameter("m", i32), b.parameter("n", i32), b.parameter("k", i32)};
}

std::vector<Value> joined(std::vector<Value> first, const std::vector<Value>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class Schedule {
 public:
  explicit Schedule(const HopperConstants& constants)
      : c_(constants), plan_(c_.plan), order_(c_), ring_(c_) {}

  [[nodiscard]] FunctionRef kernel(std::string name) const {
    Builder b({.name = std::move(name),
               .summary = "The first warpgroup loads and the others multiply. Blocks stay until "
                          "the tiles run out.",
               .side = Side::kernel,
               .launch = {c_.threads, c_.cluster_size, c_.shared_bytes}});
    const std::vector<Value> maps{b.parameter("a_map", tensor_map),
                                  b.parameter("b_map", tensor_map),
                                  b.parameter("d_map", tensor_map)};
    const auto size = [&](const char* axis, const std::optional<int>& fixed) {
      return fixed ? *fixed : b.parameter(axis, i32);
    };
    const Sizes sizes{size("m", plan_.m), size("n", plan_.n), size("k", plan_.k)};
    const std::vector<Value> ragged = ragged_parameters(b, plan_);
    b.when(ops::thread_index() == 0, [&] {
      for (const Value& map : maps) b.run(ops::tma_prefetch_map(), {map});
      ring_.initialize(b);
    });
    b.run(plan_.cluster == 1 ? ops::sync_block() : ops::sync_cluster());
    b.blank_line();
    constexpr int producer_warps = HopperGemmPlan::warps_per_warpgroup;
    const Value warp = b.let("warp", ops::warp_uniform(ops::thread_index() / 32));
    b.when(
        warp < producer_warps,
        [&] {
          if (plan_.registers) b.run(ops::give_up_registers(plan_.registers->producer));
          b.when(warp == 0, [&] {
            b.when(ops::elect_one(),
                   [&] { b.run(producer(), {maps[0], maps[1], sizes.m, sizes.n, sizes.k}); });
          });
        },
        [&] {
          if (plan_.registers) b.run(ops::take_registers(plan_.registers->consumer));
          b.run(consumer(),
                joined({maps[2], warp - producer_warps, sizes.m, sizes.n, sizes.k}, ragged));
        });
    return b.finish();
  }

 private:
  [[nodiscard]] FunctionRef producer() const {
    Builder b({.name = "produce", .summary = "Producer: one thread keeps the ring full."});
    const Value a_map = b.parameter("a_map", tensor_map);
    const Value b_map = b.parameter("b_map", tensor_map);
    const Sizes sizes = size_parameters(b);
    const bool clustered = plan_.cluster > 1;
    if (clustered) b.note("Each block of the cluster loads its share of B's tile for all of them.");
    const Value share =
        b.let("share", clustered ? ops::rank_in_cluster() * (c_.tile_n / c_.cluster_size) : 0);
    const Value step = b.variable("step", literal(u32, 0));
    order_.for_each_tile(b, sizes.m, sizes.n, [&](const Value& row, const Value& col) {
      b.loop("k_first", {.end = sizes.k, .step = c_.tile_k}, [&](const Value& k_first) {
        ring_.acquire(b, step);
        const Value a_tile = b.let("a_tile", ring_.stage_address(step));
        const Value b_tile = b.let("b_tile", a_tile + c_.a_bytes);
        b.run(ops::tma_load(), {a_tile, a_map, k_first, row, ring_.full_barrier(step)});
        b.run(
            clustered ? ops::tma_multicast(plan_.cluster) : ops::tma_load(),
            {b_tile + share * c_.row_bytes, b_map, k_first, col + share, ring_.full_barrier(step)});
        b.assign(step, step + 1);
      });
    });
    if (clustered) {
      b.note("The other block still arrives at this one's barriers, so it must not exit yet.");
      ring_.drain(b, step);
    }
    return b.finish();
  }

  void multiply_stage(Builder& b, const Value& acc, const Value& step, const Value& a_offset,
                      const Value& started) const {
    const FunctionRef describe =
        wgmma_descriptor("describe_tile", plan_.a_tile, /*transposed=*/false);
    const int slices = plan_.tile_k / plan_.mma.form.k;
    const int slice_chunks = plan_.a_tile.line_bytes / slices / SharedTile::chunk_bytes;
    const Value a = b.let("a", call(describe, {ring_.stage_address(step) + a_offset}));
    const Value b_tile = b.let("b", call(describe, {ring_.stage_address(step) + c_.a_bytes}));
    b.run(ops::wgmma_fence());
    b.unrolled("slice", slices, [&](const Value& slice) {
      b.note("A descriptor counts 16-byte chunks. The tile's first product overwrites `acc`.");
      b.run(ops::wgmma(plan_.mma, *acc.variable()),
            {acc, a + slice * slice_chunks, b_tile + slice * slice_chunks, started || slice > 0});
    });
    b.run(ops::wgmma_commit());
  }

  [[nodiscard]] FunctionRef consumer() const {
    Builder b(
        {.name = "consume",
         .summary = "Consumer: a warpgroup multiplies 64 rows of each tile, and stores them."});
    const Value d_map = b.parameter("d_map", tensor_map);
    const Value warp = b.parameter("warp", u32);
    const Sizes sizes = size_parameters(b);
    std::vector<Value> ragged = ragged_parameters(b, plan_);
    if (!ragged.empty()) ragged = joined({sizes.m, sizes.n}, ragged);
    const Value a_offset = b.let(
        "a_offset", warp / HopperGemmPlan::warps_per_warpgroup * plan_.mma.form.m * c_.row_bytes);
    const Value acc =
        b.declare(array_of("acc", f32, plan_.mma.d.registers(), Storage::variable), 0);
    const Value step = b.variable("step", literal(u32, 0));
    order_.for_each_tile(b, sizes.m, sizes.n, [&](const Value& row, const Value& col) {
      b.loop("k_first", {.end = sizes.k, .step = c_.tile_k}, [&](const Value& k_first) {
        ring_.wait_until_full(b, step);
        multiply_stage(b, acc, step, a_offset, k_first > 0);
        b.note("This batch is still running, so only the stage before it is free.");
        b.run(ops::wgmma_wait(), {1});
        b.when(k_first > 0, [&] { ring_.release(b, step - 1); });
        b.assign(step, step + 1);
      });
      b.run(ops::wgmma_wait({*acc.variable()}), {acc, 0});
      ring_.release(b, step - 1);
      b.run(tma_epilogue(c_), joined({d_map, acc, warp, row + warp * c_.piece_rows, col}, ragged));
    });
    b.note("Shared memory must outlive the stores that read it.");
    b.run(ops::wait_for_stores(), {0});
    return b.finish();
  }

  const HopperConstants& c_;
  const HopperGemmPlan& plan_;
  TileOrder order_;
  StageRing ring_;
};

}  // namespace

FunctionRef hopper_kernel(std::string name, const HopperConstants& constants) {
  return Schedule(constants).kernel(std::move(name));
}

}  // namespace mmagen::kernels
