// RDNA's WMMA.
#include "catalog/group.hpp"
#include "support/text.hpp"

namespace mmagen {
namespace {

using enum Element;

void describe(Instruction& instruction) {
  const Form& f = instruction.form;
  const std::string name = formatted("wmma_{}_{}x{}x{}_{}", f.d, f.m, f.n, f.k, f.a);
  instruction.mnemonic = "v_" + name;
  instruction.intrinsic = "llvm.amdgcn." + replace_all(name, "_", ".");
  instruction.builtin = formatted("__builtin_amdgcn_{}_w{}", name, f.wave);
  const int groups = f.wave / 16;
  const Layout input{.lane = {{16, rows(1)}, copies(groups)}, .slot = {{16, cols(1)}}};
  instruction.a = in_registers(f.a, input);
  instruction.b = in_registers(f.b, input.transposed());
  instruction.c = instruction.d = in_registers(
      f.d, {.lane = {{16, cols(1)}, {groups, rows(1)}}, .slot = {{16 / groups, rows(groups)}}});
}

}  // namespace

std::vector<Group> amd_wmma_groups() {
  return {{.name = "wmma",
           .common =
               {.family = {Family::wmma}, .m = {16}, .n = {16}, .k = {16}, .c = {f32}, .d = {f32}},
           .rows = {{{.a = {f16}, .b = {f16}}, generations({Generation::rdna3})}},
           .describe = describe}};
}

}  // namespace mmagen
