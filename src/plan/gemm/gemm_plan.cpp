#include "plan/gemm/gemm_plan.hpp"

#include "catalog/features.hpp"
#include "plan/gemm/instruction_choice.hpp"
#include "plan/gemm/kernel_choice.hpp"
#include "plan/gemm/multistage.hpp"
#include "plan/gemm/specialised.hpp"
#include "plan/gemm/types.hpp"
#include "spec/hints.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

std::string advice_for(const Gemm& gemm, const Target& target) {
  const Target* with_wgmma = variant_with(target, Feature::wgmma);
  if (with_wgmma != nullptr && with_wgmma != &target && specialised_serves(gemm, *with_wgmma))
    return formatted("uses mma.sync; the target {} gets wgmma, which is faster", *with_wgmma);
  const bool has_tcgen05 =
      variant_with(target, Feature::tcgen05) != nullptr && gemm.a.type != Element::f64;
  return has_tcgen05 ? "uses mma.sync; tcgen05 would be faster, but a gemm does not use it" : "";
}

/// What keeps a gemm off the TMA kernels that its GPU has, as the end of a refusal of its tuning.
std::string why_not_tma(const Gemm& gemm, const Target& target) {
  const Target* with_wgmma = variant_with(target, Feature::wgmma);
  if (with_wgmma == nullptr) return "";
  if (specialised_serves(gemm, *with_wgmma))
    return formatted("; name the target {} to get TMA and wgmma", *with_wgmma);
  if (!specialised_serves(with_k_contiguous(gemm), *with_wgmma)) {
    return formatted("; this gemm uses mma.sync, since wgmma does not take {}",
                     gemm.scales_partial_sums() ? "these types with these scales" : "these types");
  }
  std::vector<std::string> changes;
  if (!gemm.a.k_contiguous && !Gemm::packs(gemm.a)) changes.emplace_back("layout.a row");
  if (!gemm.b.k_contiguous && !Gemm::packs(gemm.b)) changes.emplace_back("layout.b col");
  return formatted("; the TMA kernels need K contiguous in {} inputs, so make {}",
                   gemm.a.multiplied_as, listing(changes, "and"));
}

/// A tuning that is refused here may have been meant for the TMA kernels.
KernelPlan plan_tuned_multistage(const Gemm& gemm, const Target& target, const Tuning& tuning) {
  try {
    if (tuning.split_k.value_or(1) != 1)
      refuse("no_such_split", "tuning.split_k", "only the TMA kernels of sm_90a split K");
    return plan_multistage(gemm, target, tuning, Duty::main);
  } catch (const Refused& refused) {
    const Refusal& why = refused.why();
    throw Refused({why.code, why.field, why.message + why_not_tma(gemm, target)});
  }
}

bool passes(const Spec& spec) {
  try {
    plan_gemm(spec, *spec.targets.front());
    return true;
  } catch (const Refused&) {
    return false;
  }
}

void add_specialised_kernels(GemmPlan& plan, const Gemm& gemm, const Target& target,
                             const Tuning& tuning) {
  plan.kernels = choose_specialised_kernels(gemm, target, tuning);
  if (!gemm.promises_vectors()) plan.fallback = plan_multistage(gemm, target, {}, Duty::fallback);
  // With g_idx, the copy of A that a launch makes is aligned already.
  if (!gemm.options.weights.has_g_idx) plan.realign = plan_realignment(gemm);
}

void add_multistage_kernel(GemmPlan& plan, const Gemm& gemm, const Target& target,
                           const Tuning& tuning) {
  plan.kernels = {plan_tuned_multistage(gemm, target, tuning)};
  // A tuning describes that kernel, so it stays the only one.
  const Gemm along_k = with_k_contiguous(gemm);
  if (tuning == Tuning{} && specialised_serves(along_k, target))
    plan.realign = plan_transposition(gemm);
  if (!plan.realign) return;
  plan.fallback = plan.kernels.front();
  plan.kernels = choose_specialised_kernels(along_k, target, {});
}

/// The multistage kernel defines it, even where that is left out.
SparseFormat sparse_format_for(const GemmPlan& plan, const Gemm& gemm, const Target& target) {
  if (!plan.needs_tma()) return sparse_format_of(plan.kernels.front());
  SparseFormat format = sparse_format_of(
      plan.fallback ? *plan.fallback : plan_multistage(gemm, target, {}, Duty::fallback));
  ensure(format.pairs_rows, "the wgmma kernels need paired rows");
  return format;
}

}  // namespace

std::vector<const Instruction*> GemmPlan::instructions() const {
  std::vector<const Instruction*> all;
  const auto add = [&](const KernelPlan& kernel) {
    const Instruction& mma = kernel.mainloop.mma;
    if (std::ranges::find(all, mma.mnemonic, &Instruction::mnemonic) == all.end())
      all.push_back(&mma);
  };
  for (const KernelPlan& kernel : kernels) add(kernel);
  if (fallback) add(*fallback);
  return all;
}

std::int64_t GemmPlan::workspace_bytes() const {
  // Copies keep clear of split-K's counters, so that different gemms can share one workspace.
  std::int64_t most = realign ? SplitPlan::counters_bytes : 0;
  for (const KernelPlan& kernel : kernels) most = std::max(most, kernel.workspace_bytes());
  return most;
}

std::vector<std::string> GemmPlan::description() const {
  std::vector<std::string> lines = texts(kernels, &KernelPlan::description);
  if (fallback) {
    lines.push_back(formatted("if {}: {}, {}", transposes_inputs() ? "not transposed" : "unaligned",
                              fallback->mainloop.mma.mnemonic, fallback->description()));
  }
  if (realign) {
    lines.push_back(formatted("in a large product, {} in the workspace first",
                              transposes_inputs() ? "K is made contiguous" : "inputs are aligned"));
  }
  return lines;
}

GemmPlan plan_gemm(const Spec& spec, const Target& target) {
  check_types(spec, target);
  const Gemm gemm(spec, &target);
  GemmPlan plan{.advice = advice_for(gemm, target)};
  if (specialised_serves(gemm, target)) {
    add_specialised_kernels(plan, gemm, target, spec.tuning);
  } else {
    add_multistage_kernel(plan, gemm, target, spec.tuning);
  }
  if (gemm.a.is_sparse() || gemm.b.is_sparse()) plan.sparse = sparse_format_for(plan, gemm, target);
  if (gemm.expands_weights()) plan.weights = weight_format(gemm, target);
  return plan;
}

Spec nearest_gemm(const Spec& spec) {
  Spec nearest = with_nearest_types(spec);
  if (passes(nearest)) return nearest;
  nearest.tuning.split_k.reset();
  if (passes(nearest)) return nearest;
  // The most stages that fit; failing that, the usual tile.
  Spec fewer = nearest;
  constexpr int more_than_ever_fit = 256;
  for (int stages = std::min(spec.tuning.stages.value_or(0), more_than_ever_fit) - 1; stages >= 2;
       --stages) {
    fewer.tuning.stages = stages;
    if (passes(fewer)) return fewer;
  }
  nearest.tuning.tile.reset();

  if (!passes(nearest)) nearest.tuning.stages.reset();
  return nearest;
}

Spec with_choices(Spec spec, const GemmPlan& plan) {
  const Gemm gemm(spec);
  spec.accumulator = gemm.accumulator;
  if (gemm.options.fast_accumulate && gemm.scales_partial_sums())
    spec.warnings.emplace_back(
        "fast_accumulate: it changes nothing, since scaled partial sums are always added in f32");
  if (plan.transposes_inputs()) return spec;
  const Tuning given = spec.tuning;

  if (plan.kernels.size() == 1) spec.tuning = plan.kernels.front().tuning();
  for (const Hint& hint : hints) {
    const auto is_changed = [&](auto member) {
      return given.*member && (spec.tuning.*member).value_or(0) != given.*member;
    };
    if (std::visit(is_changed, hint.member))
      spec.warnings.push_back(formatted("tuning.plan.{}: the plan for {} cannot follow this hint",
                                        hint.name, *spec.targets.front()));
  }
  return spec;
}

}  // namespace mmagen
