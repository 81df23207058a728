#include "harness/verify/epilogue_draw.hpp"

#include "plan/gemm.hpp"
#include "spec/epilogue/formula.hpp"
#include "spec/epilogue/read_epilogue.hpp"
#include "support/arithmetic.hpp"

namespace mmagen {
namespace {

using Names = std::vector<std::string>;

/// Text that reads each of `names`. No operation hides an operand for most of its values.
std::string draw_text(Random& random, const Names& names) {
  const auto number = [&] { return random.any_of<std::string>({"0.5", "1.702", "3", "25e-2"}); };
  std::string x = names.front();
  if (names.size() > 1) {
    const auto cut = names.begin() + random.between(1, std::ssize(names) - 1);
    const std::string left = draw_text(random, {names.begin(), cut});
    const std::string right = draw_text(random, {cut, names.end()});
    x = substitute(
        random.any_of<std::string>({"($x + $y)", "($x - $y)", "$x * $y", "$x * $y",
                                    "$x / (1 + abs($y))", "min($x, $y)", "max($x, -$y)"}),
        {{"x", left}, {"y", right}});
  }
  if (random.between(0, 1) == 0) return x;
  const auto form = random.any_of<std::string>(
      {"-$x", "$x / $n", "($n - $x)", "clamp($x, -30, 10 * $n)", "exp(-abs($x) / 64)",
       "tanh($x / 32)", "sigmoid($x / 16)", "rsqrt($n + abs($x))", "relu($x + $n)", "silu($x)",
       "gelu($x)", "gelu_tanh($x)"});
  return substitute(form, {{"x", x}, {"n", number()}});
}

FormulaRef draw_formula(Random& random, const Names& names) {
  return parse_formula(draw_text(random, random.sample(names, names.size())), names, "");
}

}  // namespace

Spec with_drawn_formulas(Spec spec, Random& random) {
  Epilogue& epilogue = spec.gemm.epilogue;
  epilogue.activation = Activation::none;
  epilogue.pairs = random.any_of(all_values<Pairs>());
  if (spec.request.n) spec.request.n = round_up(*spec.request.n, Gemm(spec).n_multiple());
  Names names = epilogue.pairs == Pairs::none ? Names{"acc"} : Names{"gate", "up"};
  if (epilogue.pairs != Pairs::none && random.between(0, 3) == 0) {
    epilogue.activation =
        random.any_of<Activation>({Activation::swiglu, Activation::geglu, Activation::geglu_tanh});
  } else {
    // Some are also names of the kernels' own variables.
    for (const std::string& name : random.sample<std::string>(
             {"W", "col", "gamma", "row", "x"}, static_cast<std::size_t>(random.between(0, 3)))) {
      epilogue.inputs.push_back({names.emplace_back(name), random.any_of(all_values<Per>()),
                                 random.any_of(epilogue_types(/*of_input=*/true))});
    }
    std::ranges::sort(epilogue.inputs, {}, &EpilogueInput::name);  // As the reader has them.
    epilogue.formula = draw_formula(random, names);
  }
  for (const char* name : {"pre", "results"}) {
    if (random.between(0, 3) != 0) continue;
    const FormulaRef formula = draw_formula(random, random.sample(names, 2));
    epilogue.outputs.push_back({name, formula, random.any_of(epilogue_types(/*of_input=*/false))});
  }
  return spec;
}

Spec with_drawn_scale_d(Spec spec, Random& random) {
  using enum Element;
  Scaling& scaling = spec.gemm.scale_d.emplace(
      Scaling{.format = random.any_of<Element>({f32, f32, f16, bf16, ue8m0, ue8m0, ue4m3}),
              .k = random.any_of<int>({16, 32, 64, 128}),
              .has_global = random.between(0, 3) == 0});
  if (is_scale_format(scaling.format)) scaling.layout = random.any_of(all_values<ScaleLayout>());
  spec.layout_d = Order::row;
  spec.request.d = random.any_of<Element>({e4m3, e4m3, e5m2, e4m3fnuz, s8, e2m1});
  if (spec.request.n) spec.request.n = round_up(*spec.request.n, Gemm(spec).n_multiple());
  return spec;
}

}  // namespace mmagen
