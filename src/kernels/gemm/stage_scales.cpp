#include "kernels/gemm/stage_scales.hpp"

#include "ir/ops/memory.hpp"
#include "ir/ops/numbers.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/gemm/scale_reader.hpp"
#include "kernels/gemm/work_list.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

constexpr int scale_threads = 32 * HopperPlan::scale_warps;

/// In a stage, each round has the scales of the rows and then those of the columns.
Value scale_address(const HopperPlan& plan, const Value& stage, const Value& round, Role side,
                    const Value& line) {
  const int rows = plan.scale_lines(Role::a).count;
  return stage + plan.scales_offset() +
         (round * plan.round_scales() + (side == Role::a ? 0 : rows) + line) * 4;
}

/// Adjacent threads load a line's scales for several rounds at once, since those lie together.
class Producer {
 public:
  Producer(const HopperConstants& c, const StageRing& ring) : c_(c), plan_(c.plan), ring_(ring) {
    for (const Role side : {Role::a, Role::b}) {
      const ScaleLines lines = plan_.scale_lines(side);
      if (lines.count == 0) continue;
      const Value codes = b_.declare(
          array_of(formatted("{}_codes", side), u32, count_of(lines, together_), Storage::variable),
          0);
      sides_.push_back({side, lines, ScaleReader(c.parts, plan_.gemm, side), codes});
    }
  }

  FunctionRef build() {
    const RingPlace place = StageRing::start(b_);
    b_.run(ops::wait_for_prior_grids());
    for_each_work(b_, c_, [&](const Work& work) {
      b_.loop("k_first", {work.k_begin, work.k_end, c_.tile_k},
              [&](const Value& k_first) { fill_stage(work, k_first, place); });
    });
    return b_.finish();
  }

 private:
  struct Side {
    Role role;
    ScaleLines lines;
    ScaleReader reader;
    Value codes;
  };

  static int count_of(const ScaleLines& lines, int rounds) {
    return mmagen::ceil_div(lines.count * rounds, scale_threads);
  }

  /// As many as a producer's few registers hold.
  [[nodiscard]] int rounds_together() const {
    constexpr int registers = 12;
    int rounds = 32;
    while (rounds > 1 && count_of(plan_.scale_lines(Role::a), rounds) +
                                 count_of(plan_.scale_lines(Role::b), rounds) >
                             registers)
      rounds /= 2;
    return rounds;
  }

  [[nodiscard]] int lines_apart() const { return scale_threads / together_; }

  [[nodiscard]] Value has_line(const Side& side, const Value& i) const {
    return i < side.lines.count / lines_apart() ||
           first_line_ + i * lines_apart() < side.lines.count;
  }

  /// These warps share their schedulers with the consumers, so every instruction here counts.
  void load(const Side& side, const Work& work, const Value& depth) {
    const bool is_a = side.role == Role::a;
    const Scaling& scaling = present((is_a ? plan_.gemm.a : plan_.gemm.b).scaling);
    const auto name = [&](const char* stem) { return formatted("{}_{}", side.role, stem); };
    const int apart = lines_apart() * side.lines.span;
    // Addresses that were hoisted out of the loop over K would take too many registers.
    const Value first =
        b_.let(name("first"), ops::pinned(b_.vendor, is_a ? work.tile.row : work.tile.col) +
                                  first_line_ * side.lines.span);
    const Value left = b_.let(name("left"), b_[is_a ? "m" : "n"] - first);
    const auto index_of = [&](const Value& row) {
      return side.reader.index_of(b_, {row, depth / scaling.k, work.tile.batch});
    };
    const bool is_even = scaling.rows == 1 && scaling.layout == ScaleLayout::linear;
    const Value index = b_.variable(name("index"), cast(i64, index_of(first)));
    b_.unrolled("i", side.codes.variable()->count, [&](const Value& i) {
      b_.when(has_line(side, i) && i * apart < left,
              [&] { b_.assign(side.codes[i], side.reader.code_at(b_, index)); });
      b_.assign(index, is_even ? index + b_[formatted("ld_scale_{}", side.role)] * apart
                               : index_of(first + (i + 1) * apart));
    });
  }

  void store(const Side& side, const Value& stage, const Value& round) {
    b_.unrolled("i", side.codes.variable()->count, [&](const Value& i) {
      b_.when(has_line(side, i), [&] {
        b_.run(ops::store_shared(f32), {scale_address(plan_, stage, round, side.role, first_line_) +
                                            i * (4 * lines_apart()),
                                        side.reader.value_of(side.codes[i])});
      });
    });
  }

  void fill_stage(const Work& work, const Value& k_first, const RingPlace& place) {
    b_.unrolled("round", plan_.tile_k / plan_.round_k(), [&](const Value& round) {
      const Value turn = b_.let(
          "turn",
          cast(i32, (cast(u32, k_first - work.k_begin) / plan_.round_k() + round) % together_));
      b_.when(turn == 0, [&] {
        b_.note(
            "Past an edge an earlier scale serves, for sums that are zero or are never stored.");
        const Value wanted = b_.let("wanted", k_first + (round + own_turn_) * plan_.round_k());
        const Value depth = b_.let("depth", smaller(wanted, b_["k"] - 1));
        for (const Side& side : sides_) load(side, work, depth);
      });
      b_.when(round == 0, [&] { ring_.wait_until_empty(b_, place); });
      b_.when(turn == own_turn_, [&] {
        for (const Side& side : sides_) store(side, ring_.stage_address(place), round);
      });
    });
    b_.run(ops::barrier_arrive(), {ring_.full_barrier(place)});
    ring_.advance(b_, place);
  }

  const HopperConstants& c_;
  const HopperPlan& plan_;
  const StageRing& ring_;
  Scope b_{
      c_.parts,
      {.name = "produce_scales", .summary = "Spare warps put each step's scales into its stage."}};
  int together_ = rounds_together();
  Value thread_ = b_.parameter("thread", u32);
  Value own_turn_ = b_.let("own_turn", cast(i32, thread_ % together_));
  Value first_line_ = b_.let("first_line", cast(i32, thread_ / together_));
  std::vector<Side> sides_;
};

}  // namespace

FunctionRef scale_producer(const HopperConstants& c, const StageRing& ring) {
  return Producer(c, ring).build();
}

RoundScales::RoundScales(Builder& b, const HopperPlan& plan, const Value& stage, const Value& round,
                         const Value& rows)
    : row_lines_(plan.scale_lines(Role::a)), col_lines_(plan.scale_lines(Role::b)) {
  const Value lane = ops::thread_index() % 32;
  const auto load = [&](const char* name, Role side,
                        const std::function<Value(const Value&)>& line) {
    const int count = plan.scale_lines(side).in_each_lane;
    if (count == 0) return Value();
    Value scales = b.declare(array_of(name, f32, count, Storage::variable));
    b.unrolled("i", count, [&](const Value& i) {
      b.assign(scales[i], ops::load_shared(f32, scale_address(plan, stage, round, side, line(i))));
    });
    return scales;
  };
  down_ = load("down", Role::a, [&](const Value& i) {
    if (row_lines_.span != 1) return rows + i * HopperPlan::warps_per_warpgroup;
    return rows * HopperPlan::warp_rows + lane / 4 + i % 2 * 8 + i / 2 * HopperPlan::strip_rows;
  });
  across_ = load("across", Role::b, [&](const Value& i) {
    return col_lines_.span == 1 ? lane % 4 * 2 + i % 2 + i / 2 * 8 : i;
  });
}

Value RoundScales::of(int strip, const Value& slot) const {
  const auto down = [&] { return down_[row_lines_.span == 1 ? slot / 2 % 2 + 2 * strip : strip]; };
  if (col_lines_.count == 0) return down();
  const Value across =
      across_[col_lines_.span == 1 ? slot / 4 * 2 + slot % 2 : slot / 4 * 8 / col_lines_.span];
  return row_lines_.count == 0 ? across : down() * across;
}

}  // namespace mmagen::kernels
