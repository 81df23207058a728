#include "kernels/epilogue/finish.hpp"

#include <numeric>

#include "ir/ops/numbers.hpp"
#include "kernels/epilogue/result_scales.hpp"
#include "kernels/numbers.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

Value Finisher::accumulator_at(const Value& acc, const Value& slot) const {
  const int per_register = layout_.slots() / acc.variable()->count;
  const Value bits = per_register == 1 ? acc[slot] : acc[slot / 2] >> (slot % 2 * 16);
  return number_from(context_.target, gemm_.sums_type(), bits, gemm_.arithmetic());
}

bool Finisher::needs_place() const {
  return gemm_.options.epilogue.beta || gemm_.options.epilogue.bias || gemm_.scales_results();
}

FunctionRef Finisher::make_finish(const Variable& accumulators, const Variable* excess) const {
  const Epilogue& epilogue = gemm_.options.epilogue;
  const Element arithmetic = gemm_.arithmetic();
  const bool loads = epilogue.beta || epilogue.bias;
  Scope b(context_,
          {.name = "finish",
           .summary = needs_place() ? "The epilogue's arithmetic. Past an edge of D it reads the "
                                      "last row or column, for a result that is never stored."
                                    : "The epilogue's arithmetic."});
  const Value results =
      b.parameter(array_of("results", storage_for(arithmetic), layout_.slots(), Storage::output));
  const Value acc = array_parameter(b, accumulators, "acc");
  const Value left_over =
      excess == nullptr ? Value()
                        : b.parameter(array_of("excess", f32, excess->count, Storage::output));
  const TilePlace first = needs_place() ? place_parameters(b) : TilePlace{};
  const auto each = [&](const std::function<Value(const Value&)>& value) {
    b.unrolled("i", layout_.slots(), [&](const Value& i) { b.assign(results[i], value(i)); });
  };
  const auto inside = [&](const TilePlace& origin, const Value& slot) {
    const auto along = [&](const Value& start, int Position::* axis, const Value& end) {
      return smaller(start + walk(layout_.slot, slot, axis), end - 1);
    };
    return TilePlace{along(origin.row, &Position::row, bounds_.rows),
                     along(origin.col, &Position::col, bounds_.cols), origin.batch};
  };
  const auto load = [&](const Value& matrix, const Value& index) {
    return number_from(context_.target, gemm_.c, matrix[index], arithmetic);
  };
  const ResultScales scales(b, gemm_, layout_, first, bounds_, excess != nullptr);
  each([&](const Value& i) {
    const Value sum = accumulator_at(acc, i);
    return left_over ? scales.without_excess(i, sum) : scales.applied(i, sum);
  });
  if (left_over)
    b.unrolled("i", excess->count,
               [&](const Value& i) { b.assign(left_over[i], scales.excess(i)); });
  const auto activate = [&](const Value& i) {
    return activated(b.vendor, epilogue.activation, results[i]);
  };
  if (!loads) {
    if (epilogue.activation != Activation::none) each(activate);
    return b.finish();
  }
  b.note("In groups, so that the loads in flight take few registers.");
  const int group_size = std::gcd(layout_.slots(), 16);
  b.unrolled("group", layout_.slots() / group_size, [&](const Value& group) {
    const TilePlace own{b.let("own_row", ops::pinned(b.vendor, first.row)),
                        b.let("own_col", ops::pinned(b.vendor, first.col)), first.batch};
    const auto each_in_group = [&](const std::function<Value(const Value&)>& value) {
      b.unrolled("j", group_size, [&](const Value& j) {
        const Value i = b.let("i", group * group_size + j);
        b.assign(results[i], value(i));
      });
    };
    const auto add_c = [&](const Value& i) {
      const TilePlace place = inside(own, i);
      const Value index =
          index_in(b.args.c, gemm_.layout_d,
                   {b.let("its_row", place.row), b.let("its_col", place.col), place.batch});
      return plus(results[i], times(b.args.beta, load(b.args.c.data, index)));
    };
    const auto add_bias = [&](const Value& i) {
      return plus(results[i],
                  load(b.args.bias, b.let("along_n", gemm_.is_transposed() ? inside(own, i).row
                                                                           : inside(own, i).col)));
    };
    b.when(own.row < bounds_.rows, [&] {
      if (epilogue.beta)
        b.when(b.args.beta != cast(storage_for(arithmetic), 0), [&] { each_in_group(add_c); });
      if (epilogue.bias) each_in_group(add_bias);
      if (epilogue.activation != Activation::none) each_in_group(activate);
    });
  });
  return b.finish();
}

Value Finisher::finish(Scope& b, const Value& acc, const TilePlace& lane, std::string name,
                       const Value& excess) const {
  if (gemm_.sums_are_results()) return acc;
  const Value results = b.declare(array_of(std::move(name), storage_for(gemm_.arithmetic()),
                                           layout_.slots(), Storage::variable));
  std::vector arguments{results, acc};
  if (excess) arguments.push_back(excess);
  if (needs_place()) {
    arguments.insert(arguments.end(), {lane.row, lane.col});
    arguments = b.with_batch(arguments, lane.batch);
  }
  b.run_closure(make_finish(*acc.variable(), excess ? excess.variable() : nullptr), arguments);
  return results;
}

}  // namespace mmagen::kernels
