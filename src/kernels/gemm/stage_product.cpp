#include "kernels/gemm/stage_product.hpp"

#include "ir/ops/matrix.hpp"
#include "ir/ops/memory.hpp"
#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/gemm/stage_scales.hpp"
#include "kernels/gemm/warp_parts.hpp"
#include "kernels/shared_operand.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

/// From a tile's descriptor to that of one instruction's depth of it, in 16-byte chunks.
Value slice_chunks(const SharedTile& tile, bool k_contiguous, int slices, const Value& slice) {
  constexpr int chunk = SharedTile::chunk_bytes;
  if (!k_contiguous) return slice * (tile.panel_bytes() / slices / chunk);
  const int per_panel = slices / tile.panels();
  const int within = tile.width() / per_panel / chunk;
  if (tile.panels() == 1) return slice * within;
  return slice / per_panel * (tile.panel_bytes() / chunk) + slice % per_panel * within;
}

std::vector<Variable> variables_of(const std::vector<Value>& arrays) {
  std::vector<Variable> variables;
  variables.reserve(arrays.size());

  for (const Value& array : arrays) variables.push_back(*array.variable());
  return variables;
}

void wait_for_all(Builder& b, std::vector<Value> sums) {
  const FunctionRef wait = ops::wgmma_wait(variables_of(sums));
  sums.emplace_back(0);
  b.run(wait, sums);
}

}  // namespace

StageProduct::StageProduct(Scope& b, const HopperConstants& c, const StageRing& ring,
                           const WarpPlace& warp)
    : b_(b),
      c_(c),
      plan_(c.plan),
      ring_(ring),
      first_strip_(warp.first_strip),
      rows_(warp.rows),
      place_(StageRing::start(b)),
      in_use_(overwrites() ? b.variable("stage_in_use", place_.stage) : Value()),
      first_stage_(plan_.mma.form.family == Family::wgmma ? describe_ring() : Descriptors()) {
  if (plan_.slice_registers() != 0) registers_.emplace(b, c, warp.rows);
  if (plan_.head_start != 0) head_start_.emplace(b, c, warp.warp);
}

bool StageProduct::overwrites() const {
  return plan_.mma.form.family == Family::wgmma && !plan_.promotes();
}

std::vector<Value> StageProduct::declare_sums() const {
  std::vector<Value> sums;
  for (const char* name : plan_.strips() == 1 ? std::vector{"sums"} : std::vector{"upper", "lower"})
    sums.push_back(b_.declare(
        array_of(name, register_for(plan_.gemm.sums_type()), plan_.strip_sums(), Storage::variable),
        0));
  return sums;
}

Value StageProduct::strip_offset(const Value& strip) const {
  return strip * (plan_.gemm.a.k_contiguous ? HopperPlan::strip_rows * plan_.a_tile().width()
                                            : plan_.a_tile().panel_bytes());
}

StageProduct::Descriptors StageProduct::describe_ring() const {
  const auto describe = [&](Role role, const GemmInput& input, const SharedTile& tile,
                            const Value& offset) {
    const std::string function = c_.parts.name(input.k_contiguous && tile.line_bytes == 128
                                                   ? "describe_tile"
                                                   : formatted("describe_{}", role));
    return b_.let(formatted("first_{}", role),
                  call(wgmma_descriptor(function, tile, !input.k_contiguous),
                       {ops::dynamic_shared() + offset}));
  };
  return {plan_.weights
              ? Value()
              : describe(Role::a, plan_.gemm.a, plan_.a_tile(), strip_offset(first_strip_)),
          describe(Role::b, plan_.gemm.b, plan_.b_tile(), a_bytes_)};
}

StageProduct::Descriptors StageProduct::describe_stage() const {
  b_.note("A descriptor counts 16-byte chunks.");
  const Value chunks = b_.let("chunks", place_.stage * (c_.stage_bytes / SharedTile::chunk_bytes));
  return {plan_.weights ? Value() : first_stage_.a + chunks, first_stage_.b + chunks};
}

void StageProduct::issue(const Value& sums, const Descriptors& stage, int strip, const Value& slice,
                         const Value& accumulates) const {
  const int slices = plan_.slices();
  const std::vector<Value> in_registers =
      registers_ ? registers_->of(strip, slice) : std::vector<Value>();
  std::vector arguments{
      sums, stage.b + slice_chunks(plan_.b_tile(), plan_.gemm.b.k_contiguous, slices, slice),
      accumulates};
  if (!plan_.weights) {
    arguments.insert(arguments.begin() + 1,
                     stage.a + strip_offset(strip) / SharedTile::chunk_bytes +
                         slice_chunks(plan_.a_tile(), plan_.gemm.a.k_contiguous, slices, slice));
  }
  arguments.insert(plan_.weights ? arguments.begin() + 1 : arguments.end(), in_registers.begin(),
                   in_registers.end());
  b_.run(c_.parts.own(ops::wgmma(plan_.mma, *sums.variable())), arguments);
}

void StageProduct::multiply_in_place(const std::vector<Value>& sums, const Value& started) {
  const Descriptors stage = describe_stage();
  b_.unrolled("group", plan_.slices() / plan_.batch_slices(), [&](const Value& batch) {
    if (registers_) registers_->fill(batch);
    // Unless the fence names them, nvcc may copy the sums of a split tile between two batches.
    const std::vector<Value> fenced = registers_ ? sums : std::vector<Value>();
    b_.run(ops::wgmma_fence(variables_of(fenced)), fenced);
    b_.unrolled("i", plan_.batch_slices(), [&](const Value& i) {
      const Value slice = b_.let("slice", batch * plan_.batch_slices() + i);
      b_.note("The first product overwrites the sums.");
      for (int strip = 0; const Value& each : sums)
        issue(each, stage, strip++, slice, started || slice > 0);
    });
    b_.run(ops::wgmma_commit());
    b_.note("This batch is still running, so only what those before it read is free.");
    b_.run(ops::wgmma_wait(), {1});
    b_.when(started && batch == 0, [&] { ring_.release(b_, in_use_); });
  });
  b_.assign(in_use_, place_.stage);
}

void StageProduct::multiply_and_promote(const std::vector<Value>& sums, const Value& part) {
  const Descriptors stage = describe_stage();
  const int slices = plan_.batch_slices();
  const int rounds = plan_.slices() / slices;
  b_.note(plan_.round_scales() == 0
              ? "wgmma's FP8 sums are short, so those of each 128 of K are added in f32."
              : "Each round's sums are scaled, and added in f32.");
  b_.unrolled("round", rounds, [&](const Value& round) {
    if (registers_) registers_->fill(round);
    const RoundScales scales(b_, plan_, ring_.stage_address(place_), round, rows_);
    for (int strip = 0; const Value& each : sums) {
      std::vector fenced{part};
      if (sums.size() > 1 || (rounds > 1 && plan_.tile_n > 64)) {
        b_.note("The additions before must be over, or two parts would need registers.");
        fenced.push_back(strip == 0 ? sums.back() : sums.front());
      }
      b_.run(ops::wgmma_fence(variables_of(fenced)), fenced);
      b_.unrolled("slice", slices, [&](const Value& slice) {
        issue(part, stage, strip, round * slices + slice, slice > 0);
      });
      b_.run(ops::wgmma_commit());

      wait_for_all(b_, {part});
      if (strip + 1 == plan_.strips()) {
        b_.when(round == rounds - 1, [&] { ring_.release(b_, place_.stage); });
      }
      b_.unrolled("i", plan_.strip_sums(), [&](const Value& i) {
        b_.assign(each[i], plan_.round_scales() == 0 ? each[i] + part[i]
                                                     : ops::fma(b_.vendor, cast(f32, part[i]),
                                                                scales.of(strip, i), each[i]));
      });
      ++strip;
    }
  });
}

void StageProduct::multiply_doubles(const std::vector<Value>& sums) const {
  const FunctionRef mma = bare_instruction(c_.parts, plan_.mma);
  const FunctionRef load = ops::load_shared_vector(f64, 2, Vendor::nvidia);
  const auto registers = [&](std::string name, int count) {
    return b_.declare(array_of(std::move(name), f64, count, Storage::variable));
  };
  const Value thread = b_.let("thread", ops::thread_index() % HopperPlan::warpgroup_threads);
  const Value line = b_.let("line", thread % 32 / 4);
  const Value stage = b_.let("address", ring_.stage_address(place_));
  const int width = plan_.a_tile().width();
  const Value a_lines = b_.let("a_lines", stage + strip_offset(first_strip_) +
                                              (thread / 32 * HopperPlan::warp_rows + line) * width);
  const Value b_lines = b_.let("b_lines", stage + a_bytes_ + line * width);
  b_.note("A lane takes two adjacent k of both inputs, in an order that spreads over the banks.");
  b_.unrolled("slice", plan_.slices(), [&](const Value& slice) {
    const Value byte = b_.let("byte", ((thread % 4 * 2 + slice % 2) ^ line) * 16);
    std::vector<Value> of_a;
    for (int strip = 0; strip < plan_.strips(); ++strip) {
      const Value a = of_a.emplace_back(registers(strip == 0 ? "a" : "lower_a", 4));
      b_.unrolled("half", 2, [&](const Value& half) {
        b_.run(load, {a[half], a[half + 2],
                      a_lines + byte + slice / 2 * plan_.a_tile().panel_bytes() +
                          strip_offset(strip) + half * plan_.a_tile().group_bytes()});
      });
    }
    b_.unrolled("group", plan_.tile_n / 8, [&](const Value& group) {
      const Value of_b = registers("b", 2);
      const Value product = registers("product", 4);
      b_.run(load, {of_b[0], of_b[1],
                    b_lines + byte + slice / 2 * plan_.b_tile().panel_bytes() +
                        group * plan_.b_tile().group_bytes()});
      for (std::size_t strip = 0; const Value& each : sums) {
        b_.unrolled("i", 4, [&](const Value& i) { b_.assign(product[i], each[group * 4 + i]); });
        b_.run(mma, {product, of_a[strip++], of_b, product});
        b_.unrolled("i", 4, [&](const Value& i) { b_.assign(each[group * 4 + i], product[i]); });
      }
    });
  });
  ring_.release(b_, place_.stage);
}

void StageProduct::accumulate(const std::vector<Value>& sums, const Work& work,
                              const Builder::Body& each_step) {
  const Value part = plan_.promotes()
                         ? b_.declare(array_of("part", register_for(plan_.gemm.accumulator),
                                               plan_.strip_sums(), Storage::variable),
                                      0)
                         : Value();

  const auto one_step = [&](const Value& k_first) {
    if (head_start_) head_start_->hold_back(k_first);
    ring_.wait_until_full(b_, place_);
    if (registers_) registers_->fetch(b_.let("address", ring_.stage_address(place_)));
    if (overwrites()) {
      multiply_in_place(sums, k_first > work.k_begin);
    } else if (plan_.promotes()) {
      multiply_and_promote(sums, part);
    } else {
      multiply_doubles(sums);
    }
    each_step();
    ring_.advance(b_, place_);
  };
  // If a path with no steps reached the wait, ptxas would see copies of sums that are in flight.
  b_.when(work.k_begin < work.k_end, [&] {
    if (head_start_) head_start_->begin(work);
    b_.loop("k_first", {work.k_begin, work.k_end, c_.tile_k}, one_step);
    if (head_start_) head_start_->let_go(work);
    if (!overwrites()) return;
    wait_for_all(b_, sums);
    ring_.release(b_, in_use_);
  });
}

}  // namespace mmagen::kernels
