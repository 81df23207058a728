#include "kernels/epilogue/epilogue.hpp"

#include "kernels/epilogue/direct_store.hpp"
#include "kernels/epilogue/finish.hpp"
#include "kernels/numbers.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

/// `numbers` are a lane's two columns of one row, and then of another.
void apply_to_columns(std::vector<Value>& numbers, Value (*apply)(const Value&, const Value&),
                      const std::array<Value, 2>& columns) {
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = apply(numbers[i], columns.at(i % 2));
}

}  // namespace

GemmEpilogue::GemmEpilogue(Scope& b, KernelContext& context, const EpiloguePlan& plan,
                           const AccumulatorPlan& accumulator, const Value& warp)
    : b_(b), plan_(plan), accumulator_(accumulator), rest_(plan.gemm) {
  if (!plan.tma) return;
  tma_.emplace(b, context, *plan.tma, accumulator, warp);
  rest_.options.epilogue.activation = Activation::none;
  rest_.options.epilogue.bias &= rest_.is_transposed();
  if (plan.shares_column_scales) rest_.b.scaling.reset();
}

void GemmEpilogue::begin(const Work& work) {
  const int tile_n = accumulator_.layout.extent().col;
  if (plan_.gemm.options.epilogue.bias != rest_.options.epilogue.bias)
    bias_.emplace(b_, bias_source(b_, plan_.gemm), tile_n, work);
  if (!plan_.shares_column_scales) return;
  scales_.emplace(b_, scale_source(b_, plan_.gemm, work.tile.batch), tile_n, work);
  if (rest_.scales_results() || rest_.options.epilogue.alpha)
    excess_ = b_.declare(array_of("excess", f32, 2, Storage::variable));
}

void GemmEpilogue::overlap() const {
  if (tma_) tma_->send_one_held();
}

void GemmEpilogue::end_overlap() const {
  if (tma_) tma_->send_all_held();
}

void GemmEpilogue::drain() const {
  if (tma_) tma_->drain();
}

std::vector<Value> GemmEpilogue::finish_group(const Value& results, const Value& group) const {
  std::vector<Value> numbers = elements_of(results, group * 4, 4);
  if (scales_) apply_to_columns(numbers, times, scales_->of_group(group));
  if (excess_) {
    for (int i = 0; Value& number : numbers) number = number * excess_[i++ / 2];
  }
  if (bias_) apply_to_columns(numbers, plus, bias_->of_group(group));
  for (Value& number : numbers)
    number = activated(b_.vendor, plan_.gemm.options.epilogue.activation, number);
  return numbers;
}

void GemmEpilogue::store(int atom, const Value& sums, const TilePlace& warp, const TilePlace& lane,
                         const Bounds& bounds) const {
  const Layout& layout = accumulator_.layout;
  const Value results =
      Finisher(b_.context, rest_, layout, bounds)
          .finish(b_, sums, lane, atom == 0 ? "results" : "lower_results", excess_);
  if (!tma_) return store_directly(b_, rest_.d, rest_.layout_d, layout, bounds, results, lane);
  tma_->store(atom, warp, [&](const Value& group) { return finish_group(results, group); });
}

}  // namespace mmagen::kernels
