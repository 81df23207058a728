#include "kernels/gemm/round_scales.hpp"

#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

constexpr int rounds_at_once = 4;

Value lane() { return ops::thread_index() % 32; }

/// `load(codes, first, k_first[, batch], ...)`
FunctionRef loader(const HopperConstants& c, Role side) {
  const HopperPlan& plan = c.plan;
  const bool is_a = side == Role::a;
  const ScaleLines lines = plan.scale_lines(side);
  Scope b(c.parts, {.name = formatted("load_{}_scales", side),
                    .summary = "For four rounds. Past an edge the last scale serves, for sums that "
                               "are zero or are never stored."});
  const Value codes = b.parameter(array_of("codes", u32, lines.registers(), Storage::output));
  const Value first = b.parameter("first", i32);
  const Value k_first = b.parameter("k_first", i32);
  const Value batch = b.batch_parameter();
  // Addresses that were hoisted out of the loop over K would take too many registers.
  const Value own = b.let("lane", cast(i32, ops::pinned(b.vendor, ops::thread_index()) % 32));
  const Value depth = b.let("depth", k_first + own % rounds_at_once * plan.round_k());
  const Value block = b.let(
      "block", smaller(depth, b["k"] - 1) / present((is_a ? plan.gemm.a : plan.gemm.b).scaling).k);
  b.unrolled("i", lines.registers(), [&](const Value& i) {
    Value offset = b.let(
        "offset", (i * ScaleLines::per_register + own / rounds_at_once) % lines.count * lines.span);
    if (is_a)
      offset =
          offset / HopperPlan::warp_rows * HopperPlan::strip_rows + offset % HopperPlan::warp_rows;
    const Value place = b.let("place", first + offset);
    const Value row = b.let("row", smaller(place, b[is_a ? "m" : "n"] - 1));
    b.assign(codes[i], ScaleReader(c.parts, plan.gemm, side).load_code(b, {row, block, batch}));
  });
  return b.finish();
}

}  // namespace

RoundScales::RoundScales(Scope& b, const HopperConstants& c, const Work& work, const Value& rows)
    : b_(b), plan_(c.plan), work_(work) {
  for (const Role role : {Role::a, Role::b}) {
    const ScaleLines lines = plan_.scale_lines(role);
    if (lines.count == 0) continue;
    const auto registers = [&](const char* when, Scalar type) {
      return b.declare(array_of(formatted("{}_scales_{}", role, when), type, lines.registers(),
                                Storage::variable),
                       0);
    };
    const Value first =
        role == Role::a
            ? b.let("first_scaled_row", work.tile.row + cast(i32, rows * HopperPlan::warp_rows))
            : work.tile.col;
    sides_.push_back({role, lines, ScaleReader(c.parts, plan_.gemm, role), loader(c, role), first,
                      registers("now", f32), registers("next", u32)});
    load(sides_.back(), work.k_begin);
  }
}

void RoundScales::load(const Side& side, const Value& k_first) const {
  b_.run_with(side.load, b_.with_batch({side.next, side.first, k_first}, work_.tile.batch));
}

void RoundScales::take(const Value& k_first) {
  const Value turn =
      b_.let("turn", cast(u32, k_first - work_.k_begin) / plan_.round_k() % rounds_at_once);
  b_.when(turn == 0, [&] {
    for (const Side& side : sides_) {
      b_.unrolled("i", side.lines.registers(), [&](const Value& i) {
        b_.assign(side.now[i], side.reader.value_of(side.next[i]));
      });
      load(side, k_first + rounds_at_once * plan_.round_k());
    }
  });
  for (Side& side : sides_) {
    const bool is_a = side.role == Role::a;
    const int count = side.lines.in_each_lane;
    side.taken = b_.declare(array_of(is_a ? "down" : "across", f32, count, Storage::variable));
    b_.unrolled("i", count, [&](const Value& i) {
      // A register, and the line in it.
      std::pair<Value, Value> holder{i / ScaleLines::per_register, i % ScaleLines::per_register};
      if (side.lines.span == 1)
        holder = is_a ? std::pair{i, lane() / 4} : std::pair{i / 2, lane() % 4 * 2 + i % 2};
      b_.assign(side.taken[i], ops::shuffle(*plan_.mma.target, 32, side.now[holder.first],
                                            holder.second * rounds_at_once + turn));
    });
  }
}

Value RoundScales::of(int strip, const Value& slot) const {
  Value product;
  for (const Side& side : sides_) {
    const int span = side.lines.span;
    Value index = span == 1 ? slot / 4 * 2 + slot % 2 : slot / 4 * 8 / span;
    if (side.role == Role::a) index = span == 1 ? slot / 2 % 2 + 2 * strip : strip;
    product = product ? product * side.taken[index] : side.taken[index];
  }
  return product;
}

}  // namespace mmagen::kernels
