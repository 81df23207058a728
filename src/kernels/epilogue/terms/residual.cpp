#include "kernels/epilogue/term.hpp"
#include "kernels/numbers.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;

class AddResidual : public TermCode {
 public:
  explicit AddResidual(const ResidualTerm& term) : term_(term) {}

  void apply(Results& results) const override {
    Scope& b = results.b;
    const Value beta = b.args.of(term_.beta).data;
    const MatrixArguments& c = b.args.of(term_.c);
    b.when(beta != cast(beta.type(), 0), [&] {
      results.update([&](const Value& number, const Value& slot) {
        const TilePlace place = results.place_of(slot);
        const Value index =
            index_in(c, term_.order,
                     {b.args.a.callers_line(b.let("its_row", place.row)),
                      b.args.b.callers_line(b.let("its_col", place.col)), place.batch});
        return plus(number, times(beta, number_from(b.target, term_.c.type, c.data[index],
                                                    results.arithmetic)));
      });
    });
  }

  [[nodiscard]] bool loads_for_each_result() const override { return true; }

 private:
  const ResidualTerm& term_;
};

}  // namespace

std::unique_ptr<TermCode> code_for(const ResidualTerm& term, const TermContext& /*context*/) {
  return std::make_unique<AddResidual>(term);
}

}  // namespace mmagen::kernels
