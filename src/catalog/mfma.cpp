// CDNA's MFMA and its sparse form, SMFMAC.
#include "catalog/group.hpp"
#include "support/text.hpp"

namespace mmagen {
namespace {

using enum Element;

Layout a_layout(int m, int k) {
  const int run = m * k / 64;
  return {.lane = {{m, rows(1)}, {64 / m, cols(run)}}, .slot = {{run, cols(1)}}};
}

void describe(Instruction& instruction) {
  const Form& f = instruction.form;
  const std::string stem = formatted("{}_{}_{}x{}x{}", instruction.group, f.d, f.m, f.n, f.k);
  const std::string llvm_name = formatted("{}{}{}", stem, is_sparse(f) ? "_" : "", f.a);
  instruction.mnemonic = formatted("v_{}_{}", stem, f.a);
  instruction.intrinsic = "llvm.amdgcn." + replace_all(llvm_name, "_", ".");
  instruction.builtin = "__builtin_amdgcn_" + llvm_name;
  instruction.a = in_registers(f.a, a_layout(f.m, stored_k(f)));
  instruction.b = in_registers(f.b, a_layout(f.n, f.k).transposed());
  instruction.c = instruction.d =
      in_registers(f.d, {.lane = {{f.n, cols(1)}, {64 / f.n, rows(4)}}, .slot = {{4, rows(1)}}});
  if (!is_sparse(f)) return;
  Layout indices = instruction.a.layout;
  indices.slot.push_back(only(f.selector, 16 / indices.slots()));
  instruction.metadata = in_registers(u8, indices, 2);
}

}  // namespace

std::vector<Group> mfma_groups() {
  const Choices common{.family = {Family::mfma},
                       .m = {16},
                       .n = {16},
                       .a = {f16},
                       .b = {f16},
                       .c = {f32},
                       .d = {f32},
                       .wave = {64}};
  const TargetSet cdna3 = generations({Generation::cdna3});
  return {{.name = "mfma", .common = common, .rows = {{{.k = {16}}, cdna3}}, .describe = describe},
          {.name = "smfmac",
           .common = common,
           .rows = {{{.k = {32},
                      .sparsity = {Sparsity::two_of_four},
                      .metadata = {Metadata::standard},
                      .selector = range(0, 3)},
                     cdna3}},
           .variations = {Field::selector},
           .describe = describe}};
}

}  // namespace mmagen
