#include "ir/ops/numbers.hpp"
#include "kernels/epilogue/term.hpp"
#include "kernels/epilogue/terms/prefetch.hpp"
#include "kernels/epilogue/tile_columns.hpp"
#include "kernels/numbers.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

class AddBias : public TermCode {
 public:
  AddBias(const BiasTerm& term, TermContext context) : term_(term), context_(std::move(context)) {}

  void prefetch(Scope& b, const Work& work) override {
    const Value bias = of_batch(b, work.tile.batch);
    if (!context_.is_per_subtile) {
      const InputArguments& weights = term_.is_transposed ? b.args.a : b.args.b;
      return prefetch_entries(b, context_, work, !term_.is_transposed,
                              [&](const Value& n) { return bias + weights.callers_line(n); });
    }
    if (term_.is_transposed) {
      for (const Value& row : context_.lane_rows) {
        const std::string name = formatted("bias_{}", of_rows_.size());
        const Value inside =
            b.let(name + "_row", smaller(work.tile.row + row, work.bounds.rows - 1));
        of_rows_.push_back(b.let(name, bias[b.args.a.callers_line(inside)]));
      }
      return;
    }
    columns_.emplace(b, term_.bias.name, bits_of(term_.bias.type), context_.tile_n, work,
                     [&](const Value& col) { return as(u32, bias[b.args.b.callers_line(col)]); });
  }

  void apply(Results& results) const override {
    Scope& b = results.b;
    const auto number_of = [&](const Value& stored) {
      return number_from(b.target, term_.bias.type, stored, results.arithmetic);
    };
    if (columns_) {
      return columns_->apply(results, plus, [&](const Value& bits) {
        return number_of(as(storage_for(term_.bias.type), bits));
      });
    }
    results.update([&](const Value& number, const Value& slot) {
      if (context_.is_per_subtile)
        return plus(number, number_of(of_rows_.at(
                                static_cast<std::size_t>(evaluate(slot / 2 + 2 * results.atom)))));
      const TilePlace place = results.place_of(slot);
      const Value n = b.let("along_n", term_.is_transposed ? place.row : place.col);
      const InputArguments& weights = term_.is_transposed ? b.args.a : b.args.b;
      return plus(number, number_of(of_batch(b, place.batch)[weights.callers_line(n)]));
    });
  }

  [[nodiscard]] bool loads_for_each_result() const override { return !context_.is_per_subtile; }

 private:
  [[nodiscard]] Value of_batch(const Scope& b, const Value& batch) const {
    const MatrixArguments& all = b.args.of(term_.bias);
    return all.steps() ? all.data + batch * all.stride : all.data;
  }

  /// The same bits in another type, which may be wider or narrower.
  [[nodiscard]] Value as(Scalar type, const Value& value) const {
    return bits_of(term_.bias.type) == 32 ? ops::bit_cast(type, value) : cast(type, value);
  }

  const BiasTerm& term_;
  TermContext context_;
  std::optional<TileColumns> columns_;
  std::vector<Value> of_rows_;
};

}  // namespace

std::unique_ptr<TermCode> code_for(const BiasTerm& term, const TermContext& context) {
  return std::make_unique<AddBias>(term, context);
}

}  // namespace mmagen::kernels
