#include "plan/gemm_plan.hpp"

#include "catalog/diagnose.hpp"
#include "plan/hopper_choice.hpp"
#include "plan/quantisation.hpp"
#include "plan/tuning.hpp"
#include "spec/hints.hpp"

namespace mmagen {
namespace {

using enum Element;

/// What the accumulator can be rounded to, or C and the bias read from.
std::vector<Element> results_of(const Gemm& gemm) {
  if (gemm.accumulator == f64) return {f64, f32};
  std::vector types{f32, f16, bf16, e4m3, e5m2, e4m3fnuz, e5m2fnuz, s8, u8};
  if (gemm.accumulator == s32) types.insert(types.begin(), s32);
  return types;
}

Diagnosis diagnose_inputs(Gemm gemm, const Target& target) {
  gemm.scales_in_instruction = gemm.has_block_scales();
  Request request = (gemm.b.is_sparse() ? gemm.transposed() : gemm).request();
  if (target.vendor() == Vendor::nvidia) request.family = Family::mma;
  return diagnose(target, request);
}

void check_inputs(const Gemm& gemm, const Target& target) {
  if (gemm.a.type == b1)
    refuse("no_such_type", "dtypes.a", "a gemm multiplies numbers; b1 is for op mma");
  if (warp_instruction(gemm, target)) return;
  Refusal why = diagnose_inputs(gemm, target).why;
  if (why.field == "dtypes.c" || why.field == "dtypes.d") why.field = "dtypes.acc";
  if (why.field == "family")
    why = {"wrong_target", "target",
           formatted("{} has these types only in tcgen05, which a gemm does not use", target)};
  throw Refused(why);
}

void check_results(const Gemm& gemm) {
  const std::vector<Element> types = results_of(gemm);
  for (const auto& [field, type] : {std::pair{"dtypes.d", gemm.d}, {"dtypes.c", gemm.c}}) {
    if (!contains(types, type))
      refuse("no_such_type", field, "with an {} accumulator it may be {}", gemm.accumulator,
             listing(texts(types)));
  }
  if (gemm.arithmetic() == s32 && !is_integer(gemm.c))
    refuse("no_such_type", "dtypes.c",
           "an s32 D is computed in integers, so C and the bias must be too");
  const Activation activation = gemm.options.epilogue.activation;
  if (activation > Activation::relu && gemm.arithmetic() != f32) {
    refuse("no_such_option", "epilogue.activation",
           "{} is computed in f32; an {} result takes only relu", activation, gemm.arithmetic());
  }
  if (std::int64_t{gemm.m.value_or(1)} * gemm.n.value_or(1) > GemmPlan::max_result_elements)
    refuse("too_large", "shape", "D may have up to 2^36 elements");
}

std::string advice_for(const Gemm& gemm, const Target& target) {
  if (target.sm == 90 && target.reach != Reach::exact &&
      hopper_serves(gemm, *find_target("sm_90a")))
    return "uses mma.sync; the target sm_90a gets wgmma, which is faster";
  const bool has_tcgen05 = target.sm >= 100 && target.sm < 120 && gemm.a.type != f64;
  return has_tcgen05 ? "uses mma.sync; tcgen05 would be faster, but a gemm does not use it" : "";
}

/// What keeps a gemm for sm_90 off the TMA kernels, as the end of a refusal of its tuning.
std::string why_not_tma(const Gemm& gemm, const Target& target) {
  if (target.sm != 90) return "";
  const Target& hopper = *find_target("sm_90a");
  if (hopper_serves(gemm, hopper)) return "; name the target sm_90a to get TMA and wgmma";
  if (!hopper_serves(with_k_contiguous(gemm), hopper)) {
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
WarpPlan plan_tuned_warps(const Gemm& gemm, const Target& target, const Tuning& tuning) {
  try {
    if (tuning.split_k.value_or(1) != 1)
      refuse("no_such_split", "tuning.split_k", "only the TMA kernels of sm_90a split K");
    return plan_warps(gemm, target, tuning, Duty::main);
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

void take_nearest_inputs(Spec& spec) {
  const Gemm gemm(spec);
  if (gemm.a.type != b1 && warp_instruction(gemm, *spec.targets.front())) return;
  const Entry nearest = diagnose_inputs(gemm, *spec.targets.front()).nearest;
  const Form& form = nearest.form;
  Request& request = spec.request;
  const bool swapped = gemm.b.is_sparse();
  const auto rescale = [&](std::optional<Scaling>& scaling, Scale format) {
    if (format == Scale::none) scaling.reset();
    if (scaling)
      std::tie(scaling->format, scaling->k) = std::pair{element_of(format), form.scale_block};
  };
  request.a = swapped ? form.b : form.a;
  // A checkpoint's weights stay as they are, if packing can make them the instruction's type.
  if (swapped || Gemm(spec).b.multiplied_as != form.b) request.b = swapped ? form.a : form.b;
  if (gemm.has_block_scales()) {
    rescale(spec.gemm.scale_a, swapped ? form.scale_b : form.scale_a);
    rescale(spec.gemm.scale_b, swapped ? form.scale_a : form.scale_b);
  }
  request.sparsity = form.sparsity;
  spec.accumulator = form.d;
  spec.targets = {nearest.target};
  spec.gemm.fast_accumulate &= bits_of(form.a) <= 8 && !is_integer(form.a);
}

void mend_quantisation(Spec& spec) {
  while (const std::optional<Flaw> flaw = quantisation_flaw(spec, *spec.targets.front()))
    flaw->mend(spec);
}

void take_nearest_results(Spec& spec) {
  const Gemm gemm(spec);
  const std::vector<Element> types = results_of(gemm);
  const bool is_scaled = gemm.a.scaling || gemm.b.scaling;
  if (!contains(types, gemm.d)) spec.request.d = is_scaled ? f32 : types.front();
  if (!contains(types, gemm.c) || spec.request.d == s32 || gemm.c == gemm.d)
    spec.request.c = spec.request.d;
  Activation& activation = spec.gemm.epilogue.activation;
  if (Gemm(spec).arithmetic() != f32) activation = std::min(activation, Activation::relu);
  if (std::int64_t{gemm.m.value_or(1)} * gemm.n.value_or(1) > GemmPlan::max_result_elements)
    spec.request.m.reset();
}

}  // namespace

std::vector<const Instruction*> GemmPlan::instructions() const {
  std::vector<const Instruction*> all;
  const auto add = [&](const Instruction& mma) {
    if (std::ranges::find(all, mma.mnemonic, &Instruction::mnemonic) == all.end())
      all.push_back(&mma);
  };
  for (const HopperPlan& kernel : hopper) add(kernel.mma);
  if (warps) add(warps->mma);
  return all;
}

std::int64_t GemmPlan::workspace_bytes() const {
  // Copies keep clear of the counters, so that different gemms can take turns with one workspace.
  std::int64_t most = realign ? HopperPlan::counters_bytes : 0;
  for (const HopperPlan& kernel : hopper) most = std::max(most, kernel.workspace_bytes());
  return most;
}

std::vector<std::string> GemmPlan::description() const {
  std::vector<std::string> lines;
  const auto add = [&](const auto& plan, const std::array<int, 3>& tile, std::string_view how) {
    lines.push_back(formatted("{} tiles, {} stages {}, {} threads, {} bytes of shared memory",
                              join(texts(tile_as_seen(plan.gemm, tile)), " x "), plan.stages, how,
                              plan.threads(), plan.shared_bytes()));
  };
  for (const HopperPlan& kernel : hopper) {
    add(kernel, {kernel.tile_m, kernel.tile_n, kernel.tile_k},
        formatted("by TMA{}{}", kernel.cluster() > 1 ? ", clusters of 2" : "",
                  kernel.split_k > 1 ? formatted(", K in up to {} parts", kernel.split_k) : ""));
  }
  if (warps)
    add(*warps, warps->tile,
        warps->planes.front().asynchronous ? "by cp.async" : "through registers");
  if (!hopper.empty() && warps) {
    lines.back() = formatted("if {}: {}, {}", transposes_inputs() ? "not transposed" : "unaligned",
                             warps->mma.mnemonic, lines.back());
  }
  if (realign) {
    lines.push_back(formatted("in a large product, {} in the workspace first",
                              transposes_inputs() ? "K is made contiguous" : "inputs are aligned"));
  }
  return lines;
}

GemmPlan plan_gemm(const Spec& spec, const Target& target) {
  const Gemm gemm(spec, &target);
  if (const std::optional<Flaw> flaw = quantisation_flaw(spec, target)) throw Refused(flaw->why);
  check_inputs(gemm, target);
  check_results(gemm);
  GemmPlan plan{.advice = advice_for(gemm, target)};
  if (!hopper_serves(gemm, target)) {
    plan.warps = plan_tuned_warps(gemm, target, spec.tuning);
    // A tuning describes that kernel, so it is the only one.
    const Gemm along_k = with_k_contiguous(gemm);
    if (spec.tuning == Tuning{} && hopper_serves(along_k, target))
      plan.realign = plan_transposition(gemm);
    if (plan.realign) plan.hopper = choose_hopper_kernels(along_k, target, {});
    return plan;
  }
  plan.hopper = choose_hopper_kernels(gemm, target, spec.tuning);

  if (!gemm.promises_vectors()) plan.warps = plan_warps(gemm, target, {}, Duty::fallback);
  // With g_idx, the copy of A that a launch makes is aligned already.
  if (!gemm.options.weights.has_g_idx) plan.realign = plan_realignment(gemm);
  return plan;
}

Spec nearest_gemm(const Spec& spec) {
  Spec nearest = spec;
  mend_quantisation(nearest);
  take_nearest_inputs(nearest);
  mend_quantisation(nearest);
  if (Gemm(nearest).a.type == b1 || !warp_instruction(Gemm(nearest), *nearest.targets.front())) {
    nearest.request = {.m = spec.request.m,
                       .n = spec.request.n,
                       .k = spec.request.k,
                       .a = f16,
                       .b = f16,
                       .c = f32,
                       .d = f32};
    nearest.accumulator.reset();
    nearest.gemm.scale_a = nearest.gemm.scale_b = std::nullopt;
    nearest.gemm.weights = {};
    nearest.gemm.fast_accumulate = false;
  }
  take_nearest_results(nearest);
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

  if (plan.hopper.size() == 1) {
    spec.tuning = plan.hopper.front().tuning();
  } else if (const auto& warps = plan.warps; warps && plan.hopper.empty()) {
    spec.tuning = {.tile = tile_as_seen(warps->gemm, warps->tile),
                   .stages = warps->stages,
                   .band = warps->band};
  }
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
