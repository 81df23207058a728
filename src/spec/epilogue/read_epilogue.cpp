#include "spec/epilogue/read_epilogue.hpp"

#include "spec/epilogue/formula.hpp"
#include "spec/keys.hpp"
#include "spec/names/argument_names.hpp"
#include "spec/names/spellings.hpp"

namespace mmagen {
namespace {

/// The inputs or the outputs, each with a name that it may have and no unknown key.
std::vector<std::pair<std::string, Node>> named_under(const Node& epilogue, std::string_view key,
                                                      int most) {
  const auto node = epilogue.find(key);
  if (!node) return {};
  const auto members = node->members();
  if (std::ssize(members) > most) refuse("too_large", node->path(), "over the limit of {}", most);
  for (const auto& [name, each] : members) {
    check_argument_name(name, each.path());
    each.allow_keys(texts(keys_under(formatted("{}.{}", node->path(), any_name)), &Key::name));
  }
  return members;
}

std::optional<Element> read_dtype(const Node& node, const Spec& spec, bool of_input) {
  const auto given = node.find("dtype");
  if (!given) return std::nullopt;
  const NamedType named = read_type(*given, spec.targets);
  if (named.scale != Scale::none || !contains(epilogue_types(of_input), named.type))
    given->reject(listing(texts(epilogue_types(of_input))));
  return named.type;
}

FormulaRef read_formula(const Node& node, const Epilogue& epilogue) {
  std::vector<std::string> known{"gate", "up"};
  if (epilogue.pairs == Pairs::none) known = {"acc"};
  for (const EpilogueInput& input : epilogue.inputs) known.push_back(input.name);
  return parse_formula(node.text(), known, node.path());
}

void read_pairs(const Node& node, Spec& spec) {
  Epilogue& epilogue = spec.gemm.epilogue;
  const bool has_gate = is_gated(epilogue.activation);
  if (has_gate) epilogue.pairs = Pairs::halves;
  if (const auto pairs = node.find("pairs")) epilogue.pairs = pairs->choice<Pairs>();
  if (epilogue.pairs == Pairs::none) {
    if (has_gate) refuse("conflict", "epilogue.pairs", "{} needs pairs", epilogue.activation);
    return;
  }
  if (!has_gate && !node.find("formula")) {
    refuse("conflict", "epilogue.pairs",
           "it needs a formula of gate and up, or the activation swiglu, geglu or geglu_tanh");
  }
  if (const int n = spec.request.n.value_or(0); n % 2 != 0)
    refuse("conflict", "shape.n", "with pairs it counts gate and up, so it is even, not {}", n);
}

void warn_of_unread_inputs(Spec& spec) {
  const Epilogue& epilogue = spec.gemm.epilogue;
  for (const EpilogueInput& input : epilogue.inputs) {
    const auto reads = [&](const FormulaRef& each) { return each && each->reads(input.name); };
    if (!reads(epilogue.formula) &&
        std::ranges::none_of(epilogue.outputs, reads, &EpilogueOutput::formula))
      spec.warnings.push_back(formatted("epilogue.inputs.{}: no formula reads it", input.name));
  }
}

}  // namespace

std::vector<Element> epilogue_types(bool of_input) {
  using enum Element;
  std::vector types{f32, f16, bf16, e4m3, e5m2, e4m3fnuz, e5m2fnuz, s8, u8};
  if (of_input) types.push_back(s32);
  return types;
}

void read_epilogue(const Node& node, Spec& spec) {
  node.check_keys();
  if (const auto bias = node.find("bias");
      bias && bias->is_text() && !is_one_of<std::string>(bias->word(), {"true", "false"}))
    bias->reject("true or false (its type is dtypes.c)");
  Epilogue& epilogue = spec.gemm.epilogue;
  epilogue = {node.is_set("alpha"), node.is_set("beta"), node.is_set("bias")};
  if (const auto activation = node.find("activation"))
    epilogue.activation = read_activation(*activation);
  const auto formula = node.find("formula");
  if (formula && epilogue.activation != Activation::none) {
    refuse("conflict", formula->path(), "it excludes an activation; write {} in it",
           *epilogue.formula_of_d());
  }
  read_pairs(node, spec);
  for (const auto& [name, each] : named_under(node, "inputs", Epilogue::most_inputs)) {
    epilogue.inputs.push_back({name, each.at("per").choice<Per>(),
                               read_dtype(each, spec, /*of_input=*/true).value_or(Element::f32)});
  }
  if (formula) epilogue.formula = read_formula(*formula, epilogue);
  for (const auto& [name, each] : named_under(node, "outputs", Epilogue::most_outputs)) {
    if (contains(texts(epilogue.inputs, &EpilogueInput::name), name))
      refuse("name_taken", each.path(), "an input has this name");
    epilogue.outputs.push_back({name, read_formula(each.at("formula"), epilogue),
                                read_dtype(each, spec, /*of_input=*/false)});
  }
  warn_of_unread_inputs(spec);
}

}  // namespace mmagen
