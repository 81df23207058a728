#include "sim/tensor_core.hpp"

#include <cmath>

namespace mmagen::sim {
namespace {

std::vector<double> decoded(Element type, const std::vector<std::uint64_t>& codes) {
  std::vector<double> values;
  values.reserve(codes.size());
  for (const std::uint64_t code : codes) values.push_back(decode(type, code));
  return values;
}

}  // namespace

void multiply(const Instruction& instruction, ProductCodes& codes) {
  const Form& form = instruction.form;
  const std::vector<double> a = decoded(form.a, codes.a);
  const std::vector<double> b = decoded(form.b, codes.b);
  const std::vector<double> scale_a = decoded(element_of(form.scale_a), codes.scale_a);
  const std::vector<double> scale_b = decoded(element_of(form.scale_b), codes.scale_b);
  const auto n = static_cast<std::size_t>(codes.n);
  const auto terms = static_cast<std::size_t>(stored_k(form));
  const auto depth = static_cast<std::size_t>(form.k);
  const auto block = static_cast<std::size_t>(form.scale_block);
  for (std::size_t i = 0; i < codes.accumulator.size(); ++i) {
    double sum = codes.accumulates ? decode(form.c, codes.accumulator[i]) : 0;
    for (std::size_t j = 0; j < terms; ++j) {
      const std::size_t from = i / n * terms + j;
      const std::size_t k = is_sparse(form) ? static_cast<std::size_t>(codes.places[from]) : j;
      const double other = b[i % n * depth + k];
      double term = form.bit_op == BitOp::bit_xor ? std::abs(a[from] - other) : a[from] * other;
      if (is_scaled(form))
        term *= scale_a[(i / n * depth + k) / block] * scale_b[(i % n * depth + k) / block];
      sum += term;
    }
    codes.accumulator[i] = encode(form.d, sum);
  }
}

}  // namespace mmagen::sim
