// Applied one by one, 2^120 and 2^-120 could overflow before they cancel. So all factors but the
// column's are first multiplied as fractions and exponents. Their product is cut into a lead, by
// which a sum can be multiplied safely, and an excess, a power of two that is nearly always 1. A
// result is sum x lead x column x excess.
#include <utility>

#include "ir/ops/numbers.hpp"
#include "kernels/epilogue/term.hpp"
#include "kernels/epilogue/terms/prefetch.hpp"
#include "kernels/numbers.hpp"
#include "kernels/scale_reader.hpp"
#include "layout/distinct.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

Value within(const Value& value, int least, int most) {
  return select(value < least, least, smaller(value, most));
}

Value exponent_of(const Value& x) {
  Builder b(
      {.name = "exponent_of", .summary = "At most 126, so that it can be undone.", .result = i32});
  const Value bits = ops::bit_cast(u32, b.parameter("x", f32));
  b.give(smaller(b.let("exponent", cast(i32, (bits >> 23) & 255) - 127), 126));
  return call(b.finish(), {x});
}

Value power_of_two(const Value& exponent) {
  Builder b({.name = "power_of_two",
             .summary = "Or the nearest that is a normal number.",
             .result = f32});
  b.give(ops::bit_cast(f32, (within(b.parameter("exponent", i32), -126, 127) + 127) << 23));
  return call(b.finish(), {exponent});
}

/// fraction x 2^exponent, which has no limit to its range.
struct Product {
  Value fraction;  ///< Empty for 1.
  Value exponent = 0;

  [[nodiscard]] Product times(Builder& b, const std::string& name, const Value& factor) const {
    const Value own = b.let(name + "_exponent", exponent_of(factor));
    const Value scaled = b.let(name + "_fraction", factor * power_of_two(0 - own));
    return {fraction ? fraction * scaled : scaled, exponent + own};
  }

  [[nodiscard]] std::pair<Value, Value> lead_and_excess(Builder& b) const {
    const Value total = b.let("exponent", exponent);
    b.note(
        "Only this much of the exponent is applied first, which keeps a sum from 2^-32 to 2^62 in "
        "range. The excess is applied last.");
    const Value kept = b.let("kept", within(total, -90, 58));
    const Value rest = b.let("rest", total - kept);
    return {fraction * power_of_two(kept) * power_of_two(rest - within(rest, -126, 127)),
            power_of_two(rest)};
  }
};

/// The factors of one atom's results, in registers.
class Factors {
 public:
  Factors(const ScaleTerm& term, Results& results) : term_(term), results_(results) {
    for (const Role side : {Role::a, Role::b}) load_common(side);
    if (term.alpha) common_.push_back(b_.args.of(*term.alpha).data);
    if (term.a.scales_lines() || term.a.scales_halves()) row_scales_ = load_lines(Role::a, rows_);
    if (term.b.scales_lines() || term.b.scales_halves()) col_scales_ = load_lines(Role::b, cols_);
    const std::size_t in_lead = common_.size() + (row_scales_ ? 1 : 0);
    const bool has_columns = term.leaves_columns || static_cast<bool>(col_scales_);
    // Scales are f32 at most, so f64 has the range for them all.
    if (in_lead + (has_columns ? 1 : 0) > 1 && results.arithmetic == Element::f32) balance();
  }

  [[nodiscard]] Value without_excess(Value number, const Value& slot) const {
    if (row_scales_) number = number * row_scales_[row_of(slot)];
    for (const Value& factor : common_) number = times(number, factor);
    return col_scales_ ? number * col_scales_[walk(cols_.numbers, slot, &Position::col)] : number;
  }

  [[nodiscard]] Value applied(const Value& number, const Value& slot) const {
    const Value most = without_excess(number, slot);
    return excess_ ? most * excess(row_of(slot)) : most;
  }

  /// That of the lane's row number `row`.
  [[nodiscard]] Value excess(const Value& row) const {
    return row_scales_ ? excess_[row] : excess_;
  }

 private:
  [[nodiscard]] Value row_of(const Value& slot) const {
    return walk(rows_.numbers, slot, &Position::col);
  }

  Value global_scale(Role side, const Value& half) {
    const ScaleArguments& scales = b_.args.input(side).scales;
    if (scales.global_stride == 0) return scales.global[half];
    return scales.global[results_.first().batch * scales.global_stride + half];
  }

  /// Those that are the same throughout a batch.
  void load_common(Role side) {
    const auto add = [&](std::string name, const Value& factor) {
      common_.push_back(b_.let(std::move(name), cast(type_, factor)));
    };
    const auto& [scaling, conversion, has_halves] = term_.of(side);
    if (conversion) add("conversion", real(f32, *conversion));
    if (!scaling || has_halves) return;
    if (scaling->has_global) add(formatted("global_{}", side), global_scale(side, 0));
    if (term_.of(side).scales_tensor()) {
      const Value batch = b_.args.has_batches() ? results_.first().batch : 0;
      add(formatted("tensor_{}", side),
          ScaleReader(b_.context, *scaling, side).load({0, 0, batch}));
    }
  }

  /// Those of the lane's `own` rows or columns.
  Value load_lines(Role side, const Distinct& own) {
    const bool is_a = side == Role::a;
    const TilePlace first = results_.first();
    const Scaling& scaling = present(term_.of(side).scaling);
    const ScaleReader reader(b_.context, scaling, side);
    Value scales = b_.declare(
        array_of(is_a ? "row_scales" : "col_scales", type_, own.count, Storage::variable));
    b_.unrolled("i", own.count, [&](const Value& i) {
      const Value place = is_a ? first.row + walk(own.places, i, &Position::row)
                               : first.col + walk(own.places, i, &Position::col);
      const Value inside =
          b_.let(formatted("{}_place", side), smaller(place, results_.bounds.of(!is_a) - 1));
      Value factor = scaling.varies_along_k() ? Value() : reader.load({inside, 0, first.batch});
      if (term_.of(side).has_halves && scaling.has_global) {
        const Value global = global_scale(side, inside & 1);
        factor = factor ? factor * global : global;
      }
      b_.assign(scales[i], cast(type_, factor));
    });
    return scales;
  }

  /// If only the halves have scales, a lane that has gates and ups in turn needs just two.
  [[nodiscard]] Distinct distinct_columns() const {
    const Layout& layout = results_.layout;
    if (term_.b.scales_lines() || !term_.b.scales_halves() || layout.slot.front().step != cols(1))
      return {layout.slot, cols(1)};
    Distinct two({{2, cols(1)}}, cols(1));
    two.numbers.push_back(copies(layout.slots() / 2));
    return two;
  }

  /// Makes the lead of `common_` and `row_scales_`, and leaves it in one of them.
  void balance() {
    Product common;
    for (int i = 0; const Value& factor : std::exchange(common_, {}))
      common = common.times(b_, formatted("factor_{}", i++), factor);
    if (!static_cast<bool>(row_scales_)) {
      const auto [lead, excess] = common.lead_and_excess(b_);
      common_ = {b_.let("lead", lead)};
      excess_ = b_.let("common_excess", excess);
      return;
    }
    excess_ = b_.declare(array_of("row_excess", f32, rows_.count, Storage::variable));
    b_.unrolled("i", rows_.count, [&](const Value& i) {
      const auto [lead, excess] = common.times(b_, "row", row_scales_[i]).lead_and_excess(b_);
      b_.assign(row_scales_[i], lead);
      b_.assign(excess_[i], excess);
    });
  }

  const ScaleTerm& term_;
  Results& results_;
  Scope& b_ = results_.b;
  Scalar type_ = storage_for(results_.arithmetic);
  Distinct rows_{results_.layout.slot, rows(1)};
  Distinct cols_ = distinct_columns();
  std::vector<Value> common_;  ///< To every row.
  Value row_scales_;
  Value col_scales_;
  Value excess_;  ///< An array, if the rows have scales. Empty if there is never one.
};

class ApplyScales : public TermCode {
 public:
  ApplyScales(const ScaleTerm& term, TermContext context)
      : term_(term), context_(std::move(context)) {}

  void prefetch(Scope& b, const Work& work) override {
    if (term_.leaves_columns)
      *context_.excess = b.declare(array_of("excess", f32, lane_rows, Storage::variable));
    for (const Role side : {Role::a, Role::b}) {
      const InputArguments& input = b.args.input(side);
      // To look up a gathered row would hold the main loop back.
      if (!term_.of(side).scales_lines() || input.gather) continue;
      const ScaleReader reader(b.context, present(term_.of(side).scaling), side);
      prefetch_entries(b, context_, work, side == Role::b, [&](const Value& line) {
        return input.scales.data + reader.index_of({line, 0, work.tile.batch});
      });
    }
  }

  void apply(Results& results) const override {
    const Factors factors(term_, results);
    if (!term_.leaves_columns) return results.update(std::bind_front(&Factors::applied, &factors));
    results.update(std::bind_front(&Factors::without_excess, &factors));
    const Value& excess = *context_.excess;
    results.b.unrolled("i", lane_rows,
                       [&](const Value& i) { results.b.assign(excess[i], factors.excess(i)); });
  }

 private:
  static constexpr int lane_rows = 2;  ///< In a subtile.

  const ScaleTerm& term_;
  TermContext context_;
};

}  // namespace

std::unique_ptr<TermCode> code_for(const ScaleTerm& term, const TermContext& context) {
  return std::make_unique<ApplyScales>(term, context);
}

}  // namespace mmagen::kernels
