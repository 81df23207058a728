#include "catalog/amd/names.hpp"

#include "support/text.hpp"

namespace mmagen::amd {
namespace {

using enum Element;

/// One name serves both flavours: FNUZ on gfx942, OCP elsewhere.
std::string_view fp8_name(Element type) { return type == e4m3 || type == e4m3fnuz ? "fp8" : "bf8"; }

}  // namespace

std::string inputs_name(const Form& f) {
  if (f.kind == Kind::f8f6f4) return "f8f6f4";
  if (f.a == e2m1) return "f4";
  if (f.a == tf32) return "xf32";
  if (is_integer(f.a)) return formatted("i{}{}", f.family == Family::wmma ? "u" : "", bits_of(f.a));
  if (bits_of(f.a) == 8) return formatted("{}_{}", fp8_name(f.a), fp8_name(f.b));
  return formatted("{}", f.a);
}

std::string product_name(const Form& f) {
  return formatted("{}{}_{}x{}x{}", f.d == s32 ? "i32" : name_of(f.d),
                   f.c == f.d ? "" : name_of(f.c), f.m, f.n, f.k);
}

void set_names(Instruction& instruction, const std::string& name) {
  instruction.mnemonic = "v_" + name;
  instruction.intrinsic = "llvm.amdgcn." + replace_all(name, "_", ".");
  instruction.builtin = "__builtin_amdgcn_" + name;
}

}  // namespace mmagen::amd
