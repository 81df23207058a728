#include "ir/ops/tcgen05.hpp"

#include "ir/ops/ptx.hpp"
#include "support/text.hpp"

namespace mmagen::ir::ops {
namespace {

using enum Scalar;

/// The immediates that end the arguments of LLVM's intrinsics. A collector buffer's 0 discards.
std::vector<IntrinsicArgument> intrinsic_flags(const Form& form) {
  const IntrinsicArgument cta_group{.constant = form.cta_group};
  const IntrinsicArgument discard{.constant = 0};
  if (is_scaled(form)) return {cta_group, discard};
  constexpr std::array kinds{Kind::f16, Kind::tf32, Kind::f8f6f4, Kind::i8};
  const IntrinsicArgument kind{.constant = std::ranges::find(kinds, form.kind) - kinds.begin()};
  const IntrinsicArgument first_buffer{.constant = 0};
  return {kind, form.weight_stationary ? first_buffer : cta_group, discard};
}

Variable column_count(const Value& by_default) {
  Variable columns = immediate("columns");
  columns.value = by_default;
  return columns;
}

std::string by_one_warp(int cta_group) {
  return cta_group == 1 ? "One whole warp calls it." : "One whole warp of each CTA calls it.";
}

}  // namespace

FunctionRef tcgen05_mma(const Instruction& instruction) {
  const Form& form = instruction.form;
  const bool a_is_shared = form.a_from == Place::shared;
  std::vector<Variable> parameters{{"d", u32},
                                   {"a", a_is_shared ? u64 : u32},
                                   {"b", u64},
                                   {"descriptor", u32},
                                   {"accumulate", boolean}};
  if (is_sparse(form)) parameters.push_back({"metadata", u32});
  if (is_scaled(form)) parameters.insert(parameters.end(), {{"scale_a", u32}, {"scale_b", u32}});

  Intrinsic intrinsic{instruction.intrinsic};
  for (const Variable& parameter : parameters) intrinsic.arguments.push_back({parameter.name});
  std::ranges::copy(intrinsic_flags(form), std::back_inserter(intrinsic.arguments));
  const std::string line =
      formatted("{} [$d], {}, $b, {}$descriptor, {}keep_d;", instruction.mnemonic,
                a_is_shared ? "$a" : "[$a]", is_sparse(form) ? "[$metadata], " : "",
                is_scaled(form) ? "[$scale_a], [$scale_b], " : "");
  return operation(
      "tcgen05_mma", "The bare instruction.", none, parameters,
      {.meaning = Meaning::tcgen05_mma,
       .effects = Effects::memory,
       .assembly = {"{", ".reg .pred keep_d;", "setp.ne.b32 keep_d, $accumulate, 0;", line, "}"},
       .intrinsic = intrinsic,
       .instruction = std::make_shared<Instruction>(instruction)});
}

FunctionRef tcgen05_commit(int cta_group) {
  const std::string stem =
      formatted("tcgen05.commit.cta_group::{}.mbarrier::arrive::one.shared::cluster", cta_group);
  if (cta_group == 1)
    return ptx_statement(Meaning::tcgen05_commit, "tcgen05_commit", "", {{"barrier", u32}},
                         {stem + ".b64 [$barrier];"});
  return ptx_statement(Meaning::tcgen05_commit, "tcgen05_commit", "",
                       {{"barrier", u32}, {"mask", u16}},
                       {stem + ".multicast::cluster.b64 [$barrier], $mask;"});
}

FunctionRef tensor_allocate(int cta_group, const Value& columns) {
  return ptx_statement(
      Meaning::tensor_allocate, "allocate",
      "Waits for `columns` of tensor memory, a power of two from 32 to 512, and writes their "
      "address to the shared word at `slot`. " +
          by_one_warp(cta_group),
      {{"slot", u32}, column_count(columns)},
      {formatted("tcgen05.alloc.cta_group::{}.sync.aligned.shared::cta.b32 [$slot], $columns;",
                 cta_group)});
}

FunctionRef tensor_release(int cta_group, const Value& columns) {
  return ptx_statement(
      Meaning::tensor_release, "release",
      "Every allocation must be released before the kernel ends. " + by_one_warp(cta_group),
      {{"address", u32}, column_count(columns)},
      {formatted("tcgen05.dealloc.cta_group::{}.sync.aligned.b32 $address, $columns;", cta_group)});
}

FunctionRef tensor_allocated() {
  return operation("allocated",
                   "The address that `allocate` wrote, once the threads have synchronised.", u32,
                   {{"slot", u32}},
                   {.meaning = Meaning::load_shared,
                    .effects = Effects::memory,
                    .assembly = {"ld.shared.b32 $result, [$slot];"}});
}

FunctionRef tensor_stop_allocating(int cta_group) {
  return ptx_statement(
      Meaning::tensor_stop_allocating, "stop_allocating",
      "Promises that this CTA allocates no more. " + by_one_warp(cta_group), {},
      {formatted("tcgen05.relinquish_alloc_permit.cta_group::{}.sync.aligned;", cta_group)});
}

// The wait shares the load's statement, so that no use of the registers can come between them.
FunctionRef tensor_load(const FragmentRef& type) {
  return ptx_statement(
      Meaning::tensor_load, "tcgen05_ld", "",
      {fragment_of("fragment", type, Storage::output), {"address", u32}},
      {formatted("tcgen05.ld.sync.aligned.32x32b.x{}.b32 {{$fragment}}, [$address];",
                 type->operand.registers()),
       "tcgen05.wait::ld.sync.aligned;"});
}

FunctionRef tensor_store(const FragmentRef& type) {
  return ptx_statement(
      Meaning::tensor_store, "tcgen05_st", "", {fragment_of("fragment", type), {"address", u32}},
      {formatted("tcgen05.st.sync.aligned.32x32b.x{}.b32 [$address], {{$fragment}};",
                 type->operand.registers()),
       "tcgen05.wait::st.sync.aligned;"});
}

FunctionRef tensor_load_accumulator(Scalar type, int columns) {
  return ptx_statement(
      Meaning::tensor_load, formatted("tcgen05_ld_16x{}", columns), "",
      {array_of("fragment", type, columns / 2, Storage::output), {"address", u32}},
      {formatted("tcgen05.ld.sync.aligned.16x256b.x{}.b32 {{$fragment}}, [$address];", columns / 8),
       "tcgen05.wait::ld.sync.aligned;"},
      256);
}

FunctionRef tensor_store_operand(int columns) {
  return ptx_statement(
      Meaning::tensor_store, formatted("tcgen05_st_16x{}", columns), "",
      {array_of("fragment", u32, columns / 2), {"address", u32}},
      {formatted("tcgen05.st.sync.aligned.16x128b.x{}.b32 [$address], {{$fragment}};", columns / 4),
       "tcgen05.wait::st.sync.aligned;"},
      128);
}

FunctionRef tensor_copy(int cta_group, int lanes) {
  return ptx_statement(Meaning::tensor_copy, formatted("tcgen05_cp_{}x128b", lanes), "",
                       {{"address", u32}, {"source", u64}, preset("cta_group", cta_group)},
                       {formatted("tcgen05.cp.cta_group::$cta_group.{}x128b{} [$address], $source;",
                                  lanes, lanes == 32 ? ".warpx4" : "")},
                       lanes);
}

FunctionRef tensor_fence_before_sync() {
  return ptx_statement(Meaning::tensor_fence_before_sync, "fence_before_sync", "", {},
                       {"tcgen05.fence::before_thread_sync;"});
}

FunctionRef tensor_fence_after_sync() {
  return ptx_statement(Meaning::tensor_fence_after_sync, "fence_after_sync", "", {},
                       {"tcgen05.fence::after_thread_sync;"});
}

}  // namespace mmagen::ir::ops
