#include "kernels/epilogue/term.hpp"
#include "kernels/numbers.hpp"

namespace mmagen::kernels {
namespace {

class Activate : public TermCode {
 public:
  explicit Activate(const ActivationTerm& term) : term_(term) {}

  void apply(Results& results) const override {
    results.update([&](const ir::Value& number, const ir::Value& /*slot*/) {
      return activated(results.b.vendor, term_.activation, number);
    });
  }

 private:
  const ActivationTerm& term_;
};

}  // namespace

std::unique_ptr<TermCode> code_for(const ActivationTerm& term, const TermContext& /*context*/) {
  return std::make_unique<Activate>(term);
}

}  // namespace mmagen::kernels
