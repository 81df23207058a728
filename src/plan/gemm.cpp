#include "plan/gemm.hpp"

#include "support/error.hpp"

namespace mmagen {

Gemm::Gemm(const Spec& spec)
    : m(spec.request.m),
      n(spec.request.n),
      k(spec.request.k),
      layout_d(spec.layout_d),
      options(spec.gemm) {
  const Form form = completed(spec.request, plain_form);
  a = {Role::a, form.a, form.layout_a == Order::row, {}, options.scale_a};
  b = {Role::b, form.b, form.layout_b == Order::col, {}, options.scale_b};
  (options.sparse_operand == Role::a ? a : b).sparsity = form.sparsity;

  c = form.c;
  d = form.d;
  accumulator = spec.accumulator.value_or(usual_accumulator(form.a));
}

Gemm Gemm::transposed() const {
  Gemm other = *this;
  std::swap(other.m, other.n);
  std::swap(other.a, other.b);
  other.layout_d = layout_d == Order::row ? Order::col : Order::row;
  return other;
}

Element Gemm::arithmetic() const {
  const bool stays =
      accumulator == Element::f64 || (accumulator == Element::s32 && d == accumulator);
  return stays ? accumulator : Element::f32;
}

Request Gemm::request() const {
  const auto format = [](const GemmInput& input) {
    if (!input.scaling) return Scale::none;
    return input.scaling->format == Element::ue4m3 ? Scale::ue4m3 : Scale::ue8m0;
  };

  return {.a = a.type,
          .b = b.type,
          .c = accumulator,
          .d = accumulator,
          .sparsity = a.sparsity,
          .selector = 0,
          .scale_a = format(a),
          .scale_b = format(b),
          .scale_block = a.scaling ? a.scaling->k : 0,
          .satfinite = false,
          .rounding = Rounding::none};
}

bool Gemm::needs_promotion(const Instruction& mma) const {
  const bool short_sums =
      mma.target->generation == Generation::ada || mma.form.family == Family::wgmma;
  return short_sums && bits_of(a.type) == 8 && accumulator == Element::f32 &&
         !options.fast_accumulate;
}

}  // namespace mmagen
