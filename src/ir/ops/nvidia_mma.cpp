#include "catalog/names/dotted.hpp"
#include "ir/meaning.hpp"
#include "ir/ops/matrix.hpp"

namespace mmagen::ir::ops {

std::vector<Variable> mma_parameters(const Fragments& fragments) {
  std::vector<Variable> parameters{fragment_of("d", fragments.at(Role::d), Storage::output)};
  for (const auto& [role, fragment] : fragments) {
    if (role != Role::d) parameters.push_back(fragment_of(std::string(name_of(role)), fragment));
  }
  return parameters;
}

FunctionRef nvidia_mma(const Instruction& instruction, const Fragments& fragments) {
  const Form& form = instruction.form;
  std::vector<Variable> parameters = mma_parameters(fragments);
  std::string operands = "{$d}, {$a}, {$b}, {$c}";
  std::vector<IntrinsicArgument> arguments{{"a"}, {"b"}, {"c"}};
  if (is_sparse(form)) {
    operands += formatted(", $metadata, {}", form.selector);
    arguments.insert(arguments.end(), {{"metadata"}, {.constant = form.selector}});
  }
  for (const std::string side : {"a", "b"}) {
    if (!is_scaled(form)) break;
    operands += formatted(", $scale_{0}, {{$byte_{0}, $thread_{0}}}", side);
    arguments.insert(arguments.end(), {{"scale_" + side}, {"byte_" + side}, {"thread_" + side}});
    parameters.insert(parameters.end(), {immediate("byte_" + side), immediate("thread_" + side)});
  }
  Operation definition{.meaning = Meaning::mma,
                       .effects = Effects::warp_wide,
                       .assembly = {formatted("{} {};", instruction.mnemonic, operands)},
                       .instruction = std::make_shared<Instruction>(instruction)};
  if (!instruction.intrinsic.empty()) definition.intrinsic = {instruction.intrinsic, "", arguments};
  return operation("mma", "D = A B + C. Every lane of the warp must call it.", Scalar::none,
                   parameters, definition);
}

FunctionRef wmma_transfer(const Instruction& instruction, Role role, const FragmentRef& fragment,
                          Order order) {
  const bool stores = role == Role::d;
  const Element type = fragment->operand.type;
  const std::string verb = stores ? "store" : "load";
  const std::string shape = shape_name(instruction.form);
  const std::string mnemonic = dotted("wmma", verb, role, "sync.aligned", order, shape, type);
  std::vector<IntrinsicArgument> arguments{{"memory"}, {"stride"}};
  if (stores) arguments.insert(arguments.begin() + 1, {"fragment"});
  return operation(
      verb, "`memory` must be aligned to 32 bytes, and `stride` elements to 16 bytes.",
      Scalar::none,
      {fragment_of("fragment", fragment, stores ? Storage::value : Storage::output),
       {"memory", (stores ? pointer_to : pointer_to_const)(storage_for(type))},
       {"stride", Scalar::i32}},
      {.meaning = stores ? Meaning::wmma_store : Meaning::wmma_load,
       .effects = Effects::memory,
       .assembly = {mnemonic + (stores ? " [$memory], {$fragment}, $stride;"
                                       : " {$fragment}, [$memory], $stride;")},
       .intrinsic = Intrinsic{dotted("llvm.nvvm.wmma", shape, verb, role, order, "stride", type),
                              "", arguments},
       .instruction = std::make_shared<Instruction>(instruction),
       .number = static_cast<int>(role),
       .order = order});
}

}  // namespace mmagen::ir::ops
