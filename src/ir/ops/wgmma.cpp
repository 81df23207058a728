#include "ir/ops/matrix.hpp"
#include "ir/ops/ptx.hpp"
#include "support/text.hpp"

namespace mmagen::ir::ops {

FunctionRef wgmma(const Instruction& instruction, Variable accumulator,
                  const Fragments& fragments) {
  const Form& form = instruction.form;
  const bool a_is_shared = form.a_from == Place::shared;
  accumulator.name = std::string(name_of(Role::d));
  accumulator.storage = Storage::variable;
  std::vector<Variable> parameters{accumulator};
  const auto add_registers = [&](Role role) {
    const std::string name(name_of(role));
    if (fragments.contains(role)) {
      parameters.push_back(fragment_of(name, fragments.at(role)));
      return formatted("${}", name);
    }
    std::vector<std::string> each;
    for (int i = 0; i < instruction.operand(role)->registers(); ++i) {
      parameters.push_back({i == 0 ? name : formatted("{}{}", name, i), Scalar::u32});
      each.push_back(formatted("${}", parameters.back().name));
    }
    return join(each, ", ");
  };
  if (a_is_shared) parameters.push_back({"a", Scalar::u64});
  std::vector<std::string> operands{
      "{$d}", a_is_shared ? "$a" : formatted("{{{}}}", add_registers(Role::a)), "$b"};
  parameters.insert(parameters.end(), {{"b", Scalar::u64}, {"accumulate", Scalar::boolean}});
  if (is_sparse(form))
    operands.push_back(formatted("{}, {}", add_registers(Role::metadata), form.selector));
  operands.emplace_back("keep_d");
  if (!is_integer(form.a)) operands.emplace_back("1, 1");  // Neither A nor B is negated.
  if (bits_of(form.a) == 16) {
    if (a_is_shared) operands.emplace_back(form.layout_a == Order::col ? "1" : "0");
    operands.emplace_back(form.layout_b == Order::row ? "1" : "0");
  }
  return operation(
      "wgmma", "Starts D = A B + D, or D = A B. All four warps of the warpgroup must call it.",
      Scalar::none, parameters,
      {.meaning = Meaning::wgmma,
       .effects = Effects::memory,
       .assembly = {"{", ".reg .pred keep_d;", "setp.ne.b32 keep_d, $accumulate, 0;",
                    formatted("{} {};", instruction.mnemonic, join(operands, ", ")), "}"},
       .instruction = std::make_shared<Instruction>(instruction)});
}

FunctionRef wgmma_fence(const std::vector<Variable>& accumulators) {
  return ptx_statement(Meaning::wgmma_fence, "wgmma_fence",
                       "Comes between a write to a register and a wgmma that uses it.",
                       accumulators, {"wgmma.fence.sync.aligned;"});
}

FunctionRef wgmma_commit() {
  return ptx_statement(Meaning::wgmma_commit, "wgmma_commit", "Closes a wgmma group.", {},
                       {"wgmma.commit_group.sync.aligned;"});
}

FunctionRef wgmma_wait(const std::vector<Variable>& accumulators) {
  std::vector<Variable> parameters = accumulators;
  parameters.push_back(immediate("pending"));
  return ptx_statement(
      Meaning::wgmma_wait, "wgmma_wait",
      accumulators.empty()
          ? "Waits until all but `pending` groups are done."
          : "Waits until all but `pending` groups are done. It names the accumulator, or "
            "the compiler could read that before the wait.",
      parameters, {"wgmma.wait_group.sync.aligned $pending;"});
}

}  // namespace mmagen::ir::ops
