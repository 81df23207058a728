#include "kernels/epilogue/term.hpp"
#include "kernels/epilogue/tile_columns.hpp"
#include "kernels/numbers.hpp"
#include "kernels/scale_reader.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;

class ScaleColumns : public TermCode {
 public:
  ScaleColumns(const ColumnScaleTerm& term, TermContext context)
      : term_(term), context_(std::move(context)) {}

  void prefetch(Scope& b, const Work& work) override {
    columns_.emplace(b, "scale", 32, context_.tile_n, work, [&](const Value& col) {
      return reader(b).load_code({col, 0, work.tile.batch});
    });
  }

  void apply(Results& results) const override {
    present(columns_).apply(results, times,
                            [&](const Value& code) { return reader(results.b).value_of(code); });
    if (const Value& excess = *context_.excess) {
      results.update(
          [&](const Value& number, const Value& slot) { return number * excess[slot / 2]; });
    }
  }

 private:
  [[nodiscard]] ScaleReader reader(const Scope& b) const {
    return {b.context, term_.scaling, Role::b};
  }

  const ColumnScaleTerm& term_;
  TermContext context_;
  std::optional<TileColumns> columns_;
};

}  // namespace

std::unique_ptr<TermCode> code_for(const ColumnScaleTerm& term, const TermContext& context) {
  return std::make_unique<ScaleColumns>(term, context);
}

}  // namespace mmagen::kernels
