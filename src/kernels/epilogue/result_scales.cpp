#include "kernels/epilogue/result_scales.hpp"

#include <utility>

#include "ir/ops/numbers.hpp"
#include "kernels/digits.hpp"
#include "kernels/numbers.hpp"
#include "kernels/scale_reader.hpp"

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
    b.note("A sum from 2^-32 to 2^62 stays in range with such a lead. The excess comes last.");
    const Value kept = b.let("kept", within(total, -90, 58));
    const Value rest = b.let("rest", total - kept);
    return {fraction * power_of_two(kept) * power_of_two(rest - within(rest, -126, 127)),
            power_of_two(rest)};
  }
};

/// The scales that are the same throughout a batch.
std::vector<Value> common_scales(Scope& b, const Gemm& gemm, const Value& batch) {
  std::vector<Value> factors;
  const auto include = [&](std::string name, const Value& factor) {
    factors.push_back(b.let(std::move(name), cast(storage_for(gemm.arithmetic()), factor)));
  };
  for (const auto& [side, input] : {std::pair{Role::a, &gemm.a}, {Role::b, &gemm.b}}) {
    if (input->is_converted())
      include("conversion", real(f32, decode(input->type, 1) / decode(input->multiplied_as, 1)));
    const std::optional<Scaling>& scaling = input->scaling;
    if (!scaling) continue;
    if (scaling->has_global)
      include(formatted("global_{}", side), b.args.input(side).scales.global[0]);
    if (scaling->rows == Scaling::whole && !scaling->varies_along_k())
      include(formatted("tensor_{}", side),
              ScaleReader(b.context, *scaling, side).load({0, 0, batch}));
  }
  return factors;
}

/// Those of the lane's `own` rows or columns; empty if they have none.
Value line_scales(Scope& b, const Gemm& gemm, Role side, const TilePlace& first,
                  const Bounds& bounds, const Distinct& own) {
  const bool is_a = side == Role::a;
  const std::optional<Scaling>& scaling = (is_a ? gemm.a : gemm.b).scaling;
  if (!scaling || scaling->varies_along_k() || scaling->rows == Scaling::whole) return {};
  const Scalar type = storage_for(gemm.arithmetic());
  const auto axis = is_a ? &Position::row : &Position::col;
  const Value& start = is_a ? first.row : first.col;
  Value scales =
      b.declare(array_of(is_a ? "row_scales" : "col_scales", type, own.count, Storage::variable));
  const Value last = bounds.of(!is_a) - 1;
  b.unrolled("i", own.count, [&](const Value& i) {
    const Value inside =
        b.let(formatted("{}_place", side), smaller(start + walk(own.places, i, axis), last));
    b.assign(scales[i],
             cast(type, ScaleReader(b.context, *scaling, side).load({inside, 0, first.batch})));
  });
  return scales;
}

}  // namespace

ResultScales::ResultScales(Scope& b, const Gemm& gemm, const Layout& layout, const TilePlace& first,
                           const Bounds& bounds, bool columns_follow)
    : rows_(layout.slot, rows(1)), cols_(layout.slot, cols(1)) {
  common_ = common_scales(b, gemm, first.batch);
  if (gemm.options.epilogue.alpha) common_.push_back(b.args.alpha);
  row_scales_ = line_scales(b, gemm, Role::a, first, bounds, rows_);
  col_scales_ = line_scales(b, gemm, Role::b, first, bounds, cols_);
  const std::size_t in_lead = common_.size() + (row_scales_ ? 1 : 0);
  const bool has_columns = columns_follow || static_cast<bool>(col_scales_);
  // Scales are f32 at most, so f64 has the range for them all.
  if (in_lead + (has_columns ? 1 : 0) > 1 && gemm.arithmetic() == Element::f32) balance(b);
}

void ResultScales::balance(Scope& b) {
  Product common;
  for (int i = 0; const Value& factor : std::exchange(common_, {}))
    common = common.times(b, formatted("factor_{}", i++), factor);
  if (!static_cast<bool>(row_scales_)) {
    const auto [lead, excess] = common.lead_and_excess(b);
    common_ = {b.let("lead", lead)};
    excess_ = b.let("common_excess", excess);
    return;
  }
  excess_ = b.declare(array_of("row_excess", f32, rows_.count, Storage::variable));
  b.unrolled("i", rows_.count, [&](const Value& i) {
    const auto [lead, excess] = common.times(b, "row", row_scales_[i]).lead_and_excess(b);
    b.assign(row_scales_[i], lead);
    b.assign(excess_[i], excess);
  });
}

Value ResultScales::without_excess(const Value& slot, Value sum) const {
  if (row_scales_) sum = sum * row_scales_[walk(rows_.numbers, slot, &Position::col)];
  for (const Value& factor : common_) sum = times(sum, factor);
  return col_scales_ ? sum * col_scales_[walk(cols_.numbers, slot, &Position::col)] : sum;
}

Value ResultScales::excess(const Value& row) const {
  if (!static_cast<bool>(excess_)) return {};
  return row_scales_ ? excess_[row] : excess_;
}

Value ResultScales::applied(const Value& slot, const Value& sum) const {
  const Value most = without_excess(slot, sum);
  return excess_ ? most * excess(walk(rows_.numbers, slot, &Position::col)) : most;
}

}  // namespace mmagen::kernels
