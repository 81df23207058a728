#include "plan/hopper_gemm.hpp"

#include "catalog/table.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

using enum Element;

constexpr std::string_view hopper = "sm_90a";
constexpr int swizzle_bytes = width_of(Swizzle::bytes_128);

bool is_input(Element type) { return type == bf16 || type == f16; }
bool is_output(Element type) { return is_input(type) || type == f32; }
bool is_tile(const std::array<int, 3>& tile) {
  return is_one_of(tile[0], {64, 128}) && is_one_of(tile[1], {64, 128, 192, 256}) && tile[2] == 64;
}

bool is_too_large(const Request& request) {
  return std::int64_t{request.m.value_or(1)} * request.n.value_or(1) >
         HopperGemmPlan::max_result_elements;
}

void check_product(const Spec& spec, const Target& target) {
  const Form form = completed(spec.request, plain_form);
  const auto require = [](bool holds, std::string_view field, std::string_view what) {
    if (!holds) refuse("unimplemented", field, "this version's gemm needs {}", what);
  };
  require(target.name == hopper, "target", hopper);
  require(is_input(form.a), "dtypes.a", "bf16 or f16 inputs");
  require(form.b == form.a, "dtypes.b", "A and B of one type");
  require(is_output(form.d), "dtypes.d", "an output of bf16, f16 or f32");
  require(spec.accumulator.value_or(f32) == f32, "dtypes.acc", "an f32 accumulator");
  require(form.layout_a == Order::row, "layout.a", "a row A");
  require(form.layout_b == Order::col, "layout.b", "a col B");
  require(spec.layout_d == Order::row, "layout.d", "a row D");
  require(!is_sparse(form), "sparsity", "dense operands");
  if (is_too_large(spec.request)) refuse("too_large", "shape", "D may have up to 2^40 elements");
  if (form.c != form.d) refuse("inapplicable_key", "dtypes.c", "D = A B has no C");
  if (spec.tuning.tile && !is_tile(*spec.tuning.tile)) {
    refuse("no_such_tile", "tuning.tile", "m must be 64 or 128, n 64, 128, 192 or 256, and k 64");
  }
}

/// The plan with as many stages as fit.
HopperGemmPlan deepest_plan(const Spec& spec, const Target& target) {
  const Element input = present(spec.request.a);
  const auto [tile_m, tile_n, tile_k] = spec.tuning.tile.value_or(std::array{128, 256, 64});
  const Request wgmma{.family = Family::wgmma,
                      .n = tile_n,
                      .a = input,
                      .b = input,
                      .d = f32,
                      .sparsity = Sparsity::dense};
  const bool one_tile_high = spec.request.m.value_or(max_dimension) <= tile_m;
  HopperGemmPlan plan{.mma = matching(target, wgmma).at(0).describe(),
                      .output = present(spec.request.d),
                      .m = spec.request.m,
                      .n = spec.request.n,
                      .k = spec.request.k,
                      .tile_m = tile_m,
                      .tile_n = tile_n,
                      .tile_k = tile_k,
                      .stages = 1,
                      .cluster = spec.tuning.cluster.value_or(one_tile_high ? 1 : 2),
                      .band = spec.tuning.band.value_or(8),
                      .a_tile = {tile_m, swizzle_bytes},
                      .b_tile = {tile_n, swizzle_bytes},
                      .output_tile = {16, swizzle_bytes}};
  // Three warpgroups start with 168 registers a thread: too few for 128 accumulators and the rest.
  if (plan.consumers() == 2 && plan.mma.d.registers() > 96) plan.registers = {40, 232};
  while (plan.shared_bytes() <= target.shared_bytes) ++plan.stages;
  --plan.stages;
  return plan;
}

}  // namespace

HopperGemmPlan plan_hopper_gemm(const Spec& spec, const Target& target) {
  check_product(spec, target);
  HopperGemmPlan plan = deepest_plan(spec, target);
  const int most = plan.stages;
  plan.stages = spec.tuning.stages.value_or(most);
  if (plan.stages > most) {
    refuse("too_much_shared_memory", "tuning.stages",
           "{} stages need {} bytes of shared memory and {} allows {}; {} stages fit", plan.stages,
           plan.shared_bytes(), target, target.shared_bytes, most);
  }
  return plan;
}

Spec nearest_hopper_gemm(Spec spec) {
  const Form asked = completed(spec.request, plain_form);
  Form form = plain_form;
  form.a = form.b = is_input(asked.a) ? asked.a : bf16;
  form.c = form.d = is_output(asked.d) ? asked.d : f32;
  spec.request = {.m = spec.request.m,
                  .n = spec.request.n,
                  .k = spec.request.k,
                  .a = form.a,
                  .b = form.b,
                  .c = form.c,
                  .d = form.d};
  spec.targets = {find_target(hopper)};
  if (is_too_large(spec.request)) spec.request.m.reset();
  spec.accumulator.reset();
  spec.layout_d = Order::row;
  Tuning& tuning = spec.tuning;
  if (tuning.tile && !is_tile(*tuning.tile)) tuning.tile.reset();
  if (tuning.stages)
    tuning.stages = std::min(*tuning.stages, deepest_plan(spec, *spec.targets.front()).stages);
  return spec;
}

Spec with_choices(Spec spec, const HopperGemmPlan& plan) {
  spec.accumulator = plan.mma.form.d;
  spec.tuning = {std::array{plan.tile_m, plan.tile_n, plan.tile_k}, plan.stages, plan.cluster,
                 plan.band};
  return spec;
}

}  // namespace mmagen
