#include "catalog/names/compiler_names.hpp"

#include "catalog/names/dotted.hpp"

namespace mmagen {
namespace {

constexpr std::string_view amd_builtin = "__builtin_amdgcn_";
constexpr std::string_view amd_intrinsic = "llvm.amdgcn.";
constexpr std::string_view nvvm_intrinsic = "llvm.nvvm.";

/// PTX names the types of D, A, B and C. LLVM and clang leave out those that follow from the rest.
std::string ptx_types(const std::vector<std::string>& types, bool is_wmma) {
  if (types.empty() || types.size() > 2) return join(types, ".");
  if (types[0] == "f16" || types[0] == "f32")
    return dotted(types[0], part_if(!is_wmma, "f16.f16"), types.back());
  const Element sum = usual_accumulator(value_named<Element>(types[0]).value_or(Element::f16));
  return dotted(sum, types[0], types.back(), sum);
}

/// From mma.sp.ordered.metadata.m16n8k32.row.col.bf16 and its kin.
std::string warp_level_mnemonic(std::string name) {
  for (const auto& [in_llvm, in_ptx] : {std::pair{".ordered.metadata", "::ordered_metadata"},
                                        {".block.scale", ".block_scale"},
                                        {".scale.", ".scale_vec::"},
                                        {".kind.", ".kind::"},
                                        {".mxf", ".kind::mxf"}})
    name = replace_all(name, in_llvm, in_ptx);
  std::vector<std::string> types;
  std::vector<std::string> others;
  for (const std::string& word : split(name, "."))
    (value_named<Element>(word) ? types : others).push_back(word);
  return dotted(join(others, "."), "sync.aligned", ptx_types(types, name.starts_with("wmma.")));
}

CompilerName read_nvvm_intrinsic(const std::string& name) {
  const auto parts = find_match(name, R"(^(tcgen05\..*)\.(shared|tensor)(\..*)?$)");
  if (!parts) return {warp_level_mnemonic(name)};
  CompilerName read{(*parts)[1] + replace_all((*parts)[3], ".mxf", ".kind::mxf"),
                    {Field::cta_group},
                    {.a_from = value_named<Place>((*parts)[2])}};
  if (!(*parts)[3].starts_with(".mxf")) read.arguments.push_back(Field::kind);
  return read;
}

/// The groups are those of __mma_bf16_m16n16k16_mma_f32 or __bmma_m8n8k128_mma_xor_popc_b1.
CompilerName read_wmma_builtin(const std::string& input, const std::string& shape,
                               const std::string& bit_op, const std::string& types) {
  std::vector<std::string> named{input.empty() ? types : input};
  if (const auto sums = find_match(types, "^(f16|f32)(f16|f32)$")) named = {(*sums)[1], (*sums)[2]};
  return {dotted("wmma.mma.sync.aligned", shape, part_if(!bit_op.empty(), dotted(bit_op, "popc")),
                 ptx_types(named, /*is_wmma=*/true)),
          {Field::layout_a, Field::layout_b, Field::satfinite}};
}

/// `name` has no prefix. `tied` only says what becomes of the unused half of a register.
CompilerName read_amd_name(const std::string& name) {
  std::string stem =
      replace_all(replace_all(name.substr(0, name.find(".v")), ".", "_"), "_tied", "");
  Request request;
  if (const auto wave = find_match(stem, "^(.+)_w(32|64)(_gfx12)?$")) {
    stem = (*wave)[1];
    request.wave = std::stoi((*wave)[2]);
  }
  return {"v_" + stem, {}, request};
}

/// The lengths of the vectors in an intrinsic's overloads: 8 and 16 in .v8f32.v16f16.
std::vector<int> overloaded_lengths(std::string_view name) {
  std::vector<int> lengths;
  for (const std::string& word : split(name, ".")) {
    if (const auto vector = find_match(word, "^v([0-9]{1,2})[a-z]"))
      lengths.push_back(std::stoi((*vector)[1]));
  }
  return lengths;
}

}  // namespace

CompilerName read_compiler_name(const std::string& name) {
  if (name.starts_with(amd_builtin)) return read_amd_name(name.substr(amd_builtin.size()));
  if (name.starts_with(amd_intrinsic)) return read_amd_name(name.substr(amd_intrinsic.size()));
  if (name.starts_with(nvvm_intrinsic))
    return read_nvvm_intrinsic(name.substr(nvvm_intrinsic.size()));
  const auto wmma = find_match(
      name, "^__([hibd]mma|mma_(bf16|tf32))_(m[0-9nk]+)_mma_((xor|and)_popc_)?([a-z0-9]+)$");
  if (!wmma || (!(*wmma)[2].empty() && wmma->back() != "f32")) return {name};
  return read_wmma_builtin((*wmma)[2], (*wmma)[3], (*wmma)[5], (*wmma)[6]);
}

bool fits_amd_suffixes(const Instruction& instruction, std::string_view name) {
  if (name.starts_with(amd_builtin))
    return name.ends_with("_gfx12") == instruction.builtin.ends_with("_gfx12");
  const std::vector<int> lengths = overloaded_lengths(name);
  if (!name.starts_with(amd_intrinsic) || lengths.empty()) return true;
  // f8f6f4's last two are A and B, whose vectors may be longer than their formats need.
  if (instruction.form.kind == Kind::f8f6f4) {
    return lengths.size() >= 2 && instruction.a.registers() <= lengths[lengths.size() - 2] &&
           instruction.b.registers() <= lengths.back();
  }
  // Elsewhere the first is D, which tells the wave sizes apart.
  return instruction.target->waves.size() == 1 || instruction.d.layout.slots() == lengths.front();
}

}  // namespace mmagen
