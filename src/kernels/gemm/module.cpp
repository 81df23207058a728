#include "kernels/gemm/module.hpp"

#include "ir/contents.hpp"
#include "kernels/gemm/activation_order.hpp"
#include "kernels/gemm/hopper_launch.hpp"
#include "kernels/gemm/packed_weights.hpp"
#include "kernels/gemm/realign.hpp"
#include "kernels/gemm/scales.hpp"
#include "kernels/gemm/sparse_packing.hpp"
#include "kernels/gemm/warp_kernel.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

Builder begin_launch() { return Builder({.name = "launch", .side = Side::host, .result = i32}); }

std::string summary_of(const Gemm& gemm) {
  const Epilogue& epilogue = gemm.options.epilogue;
  std::string sum = formatted("{}A B{}{}", epilogue.alpha ? "alpha " : "",
                              epilogue.beta ? " + beta C" : "", epilogue.bias ? " + bias" : "");
  if (epilogue.activation != Activation::none) sum = formatted("{}({})", epilogue.activation, sum);
  return formatted("D = {}, {} x {} -> {}", sum, gemm.a.type, gemm.b.type, gemm.d);
}

Module module_with(const Spec& spec, const Gemm& gemm, const GemmFields& fields,
                   std::int64_t workspace_bytes) {
  Builder workspace({.name = "workspace_bytes", .side = Side::host, .result = u64});
  workspace.give(workspace_bytes);
  const Target& target = *spec.targets.front();
  return {.name = spec.name,
          .summary = summary_of(gemm),
          .target = &target,
          .wave = target.waves.front(),
          .launcher = Launcher{fields.all(), nullptr, workspace.finish()}};
}

Version min_ptx_of(const GemmPlan& plan, const Target& target) {
  Version least{};
  for (const Instruction* mma : plan.instructions()) least = std::max(least, mma->min_ptx);
  if (!plan.hopper.empty()) least = std::max(least, {8, 0});  // TMA
  if (target.sm >= 75) least = std::max(least, {6, 5});       // ldmatrix
  return least;
}

FunctionRef stand_in_for(const Function& real, const GemmFields& fields) {
  Builder b(
      {.name = real.name, .summary = real.summary, .side = Side::host, .result = real.result});
  for (const VariableRef& parameter : real.parameters) b.parameter(*parameter);
  // Reading a field is what gives an entry point the arguments.
  const bool is_status = real.result == i32;
  if (reads_fields(real))
    b.when(is_no_size(fields["k"]), [&] { b.give(is_status ? status(Status::wrong_size) : 0); });
  b.give(is_status ? status(Status::wrong_device) : 0);
  return b.finish();
}

}  // namespace

Module gemm_module(const Spec& spec, const GemmPlan& plan) {
  const Gemm gemm(spec);
  const GemmFields fields(gemm);
  Module module = module_with(spec, gemm, fields, plan.workspace_bytes());
  module.min_ptx = min_ptx_of(plan, *module.target);

  Builder b = begin_launch();
  const Value stream = b.parameter("stream", pointer_to(none));
  fields.check_sizes(b);
  Arguments arguments = fields.check_matrices(b);
  const bool packs_weights = gemm.b.is_expanded() || gemm.b.is_converted();
  if (packs_weights) use_packed_weights(b, fields, gemm, *module.target, arguments);
  // Like any copy, it keeps clear of the counters of the gemms that share its workspace.
  const std::int64_t reserved =
      std::max<std::int64_t>(plan.workspace_bytes(), HopperPlan::counters_bytes);
  const FunctionRef gatherer =
      gemm.options.weights.has_g_idx
          ? gather_activations(b, module, fields, gemm, reserved, arguments, stream)
          : nullptr;
  const bool is_sparse = gemm.a.is_sparse() || gemm.b.is_sparse();
  // The kernel without TMA defines how a sparse input is packed, even where it is left out.
  const std::optional<WarpPlan> packing =
      is_sparse && !plan.warps ? plan_warps(gemm, *module.target, {}, Duty::fallback) : plan.warps;
  ensure(!is_sparse || plan.hopper.empty() || present(packing).plane(Role::a).pairs_rows,
         "the wgmma kernels need paired rows");
  if (is_sparse) use_packed_input(b, fields, *packing, arguments);

  b.blank_line();
  const auto [for_tma, copier] = plan.realign
                                     ? realign_inputs(b, module, fields, plan, arguments, stream)
                                     : Realigned{arguments};
  if (!plan.hopper.empty()) {
    b.when(plan.warps ? suits_tma(for_tma, plan.hopper) : literal(boolean, 1),
           [&] { launch_hopper(b, module, plan.hopper, for_tma, stream); });
  }
  if (const auto& warps = plan.warps) {
    KernelParts parts(*module.target,
                      warps->gemm.is_transposed() ? transposed(arguments) : arguments,
                      plan.hopper.empty() ? "" : "any_");

    const auto [kernel, blocks] =
        warp_kernel(formatted("{}_{}", spec.name, parts.name("kernel")), parts, *warps);
    launch_blocks(b, module.target->vendor(), kernel, blocks, stream, parts.arguments_for(*kernel));
    add_kernel(module, parts, kernel);
  }
  if (is_sparse) add_packing(module, fields, *packing);

  if (copier) {
    module.kernels.push_back(copier);
    launcher_of(module).workspace_bytes = workspace_bytes_with_copies(fields, plan);
  }
  if (gatherer) {
    module.kernels.push_back(gatherer);
    launcher_of(module).workspace_bytes = workspace_bytes_with_gather(fields, gemm, reserved);
  }
  launcher_of(module).launch = b.finish();
  if (packs_weights) add_weight_packing(module, fields, gemm);
  if (gemm.a.may_swizzle_scales() || gemm.b.may_swizzle_scales()) add_scale_converters(module);
  return module;
}

Module stand_in_gemm_module(const Spec& spec, const Module& elsewhere) {
  const Gemm gemm(spec);
  const GemmFields fields(gemm);
  Module module = module_with(spec, gemm, fields, 0);
  Builder b = begin_launch();
  b.parameter("stream", pointer_to(none));
  b.give(status(Status::wrong_device));
  Launcher& launcher = launcher_of(module);
  launcher.launch = b.finish();
  for (const FunctionRef& other : elsewhere.launcher.value_or(Launcher{}).others)
    launcher.others.push_back(stand_in_for(*other, fields));
  return module;
}

}  // namespace mmagen::kernels
