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
  std::vector<Variable> parameters{
      accumulator,
      a_is_shared ? Variable{"a", Scalar::u64} : fragment_of("a", fragments.at(Role::a)),
      {"b", Scalar::u64},
      {"accumulate", Scalar::boolean}};
  std::vector<std::string> operands{"{$d}", a_is_shared ? "$a" : "{$a}", "$b"};
  if (is_sparse(form)) {
    parameters.push_back(fragment_of("metadata", fragments.at(Role::metadata)));
    operands.push_back(formatted("$metadata, {}", form.selector));
  }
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
  return ptx_statement(Meaning::wgmma_commit, "wgmma_commit", "Closes a batch of wgmmas.", {},
                       {"wgmma.commit_group.sync.aligned;"});
}

FunctionRef wgmma_wait(const std::vector<Variable>& accumulators) {
  std::vector<Variable> parameters = accumulators;
  parameters.push_back(immediate("pending"));
  return ptx_statement(
      Meaning::wgmma_wait, "wgmma_wait",
      accumulators.empty()
          ? "Waits until all but `pending` batches are done."
          : "Waits until all but `pending` batches are done. It names the results, or "
            "the compiler could read them before the wait.",
      parameters, {"wgmma.wait_group.sync.aligned $pending;"});
}

}  // namespace mmagen::ir::ops
