#include "gpu/rocm/kernels.hpp"

#include <elf.h>
#include <cstring>
#include <fstream>
#include <list>
#include <nlohmann/json.hpp>

#include "ir/value.hpp"
#include "kernels/gemm/module.hpp"
#include "kernels/headers/mma/mma_module.hpp"
#include "kernels/headers/tile/module.hpp"
#include "plan/resolve.hpp"
#include "sim/simulator.hpp"
#include "spec/read.hpp"
#include "support/arithmetic.hpp"
#include "support/system/process.hpp"

namespace mmagen::mock {
namespace {

template <class Record>
Record record_at(const std::uint8_t* bytes) {
  Record record{};
  std::memcpy(&record, bytes, sizeof record);
  return record;
}

/// The MessagePack in the note NT_AMDGPU_METADATA.
nlohmann::json metadata_of(const std::uint8_t* image) {
  constexpr unsigned metadata_note = 32;
  expect(std::memcmp(image, ELFMAG, SELFMAG) == 0, "an image is no ELF file");
  const auto file = record_at<Elf64_Ehdr>(image);
  expect(file.e_machine == EM_AMDGPU && file.e_type == ET_DYN, "an image is no code object");
  for (std::size_t i = 0; i < file.e_phnum; ++i) {
    const auto segment = record_at<Elf64_Phdr>(image + file.e_phoff + i * file.e_phentsize);
    if (segment.p_type != PT_NOTE) continue;
    const auto note = record_at<Elf64_Nhdr>(image + segment.p_offset);
    if (note.n_type != metadata_note) continue;
    const std::uint8_t* text = image + segment.p_offset + sizeof note + round_up(note.n_namesz, 4U);
    return nlohmann::json::from_msgpack(text, text + note.n_descsz);
  }
  misuse("a code object has no metadata");
}

ir::Module module_of(const std::string& text) {
  const Spec spec = std::get<Spec>(read_specs(text).front());
  const Resolution resolution = resolve(spec, *spec.targets.front());
  if (const auto* plan = std::get_if<GemmPlan>(&resolution.outcome))
    return kernels::gemm_module(resolution.spec, *plan);
  if (const TilePlan* tile = resolution.tile()) return kernels::tile_module(resolution.spec, *tile);
  return kernels::mma_module(resolution.spec, resolution.instruction());
}

bool is_same(const ir::Function& function, const Kernel& kernel, const Grid& grid) {
  std::vector<Kernel::Parameter> parameters;
  for (const ir::VariableRef& parameter : function.parameters) {
    const ir::Type type = parameter->type;
    const int bits = type.is_pointer() ? 64 : ir::bits_of(type.scalar);
    parameters.push_back({static_cast<std::size_t>(ceil_div(bits, 8)), type.is_pointer()});
  }
  return function.name == kernel.name && parameters == kernel.parameters &&
         ir::evaluate(function.launch.threads) == std::int64_t{grid.threads} &&
         ir::evaluate(function.launch.shared_bytes) == std::int64_t{grid.shared_bytes};
}

std::pair<const ir::Module*, const ir::Function*> source_of(const Kernel& kernel,
                                                            const Grid& grid) {
  static std::map<std::string, ir::Module> modules;
  std::ifstream specs(environment_variable("MOCK_SPECS"));
  for (std::string line; std::getline(specs, line);) {
    if (!modules.contains(line)) modules[line] = module_of(line);
    const ir::Module& module = modules[line];
    for (const ir::FunctionRef& function : module.kernels) {
      if (module.wave == kernel.wave && is_same(*function, kernel, grid))
        return {&module, function.get()};
    }
  }
  misuse(formatted("no spec has a kernel {} with these parameters and this block", kernel.name));
}

/// The simulator has memory of its own, which gets a copy of each allocation that is pointed into.
void simulate(const ir::Module& module, const ir::Function& kernel, int blocks,
              std::vector<Argument> arguments,
              const std::map<std::size_t, std::span<std::uint8_t>>& pointed_into) {
  sim::Simulator simulator(module, {.jobs = 1});
  std::map<const std::uint8_t*, Buffer> copies;
  for (const auto& [index, bytes] : pointed_into) {
    const Buffer& copy = copies.try_emplace(bytes.data(), simulator, bytes).first->second;
    std::get<std::int64_t>(arguments[index]) +=
        copy.argument() - reinterpret_cast<std::int64_t>(bytes.data());
  }
  simulator.launch(kernel, blocks, arguments);
  for (const auto& [index, bytes] : pointed_into)
    simulator.download(bytes, copies.at(bytes.data()).address());
}

}  // namespace

CodeObject read_code_object(const void* image) {
  const nlohmann::json metadata = metadata_of(static_cast<const std::uint8_t*>(image));
  const auto target = metadata.at("amdhsa.target").get<std::string>();
  // A setting of sramecc or xnack would stay in the name, which then suits no GPU.
  CodeObject object{target.substr(target.find("gfx"))};
  for (const nlohmann::json& each : metadata.at("amdhsa.kernels")) {
    Kernel kernel{.name = each.at(".name"),
                  .wave = each.at(".wavefront_size"),
                  .most_threads = each.at(".max_flat_workgroup_size"),
                  .static_shared_bytes = each.at(".group_segment_fixed_size"),
                  .device = machine().device};
    for (const nlohmann::json& argument : each.value(".args", nlohmann::json::array())) {
      const auto kind = argument.at(".value_kind").get<std::string>();
      if (!kind.starts_with("hidden_"))
        kernel.parameters.push_back({argument.at(".size"), kind == "global_buffer"});
    }
    object.kernels.push_back(kernel);
  }
  return object;
}

std::function<void()> computation(const Kernel& kernel, const Grid& grid, void* const* arguments) {
  if (kernel.parameters.empty()) return {};
  const auto [module, function] = source_of(kernel, grid);
  std::vector<Argument> values;
  std::map<std::size_t, std::span<std::uint8_t>> pointed_into;
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    std::int64_t value = 0;
    std::memcpy(&value, arguments[i], kernel.parameters[i].bytes);
    if (function->parameters[i]->type == ir::Scalar::i32) value = static_cast<std::int32_t>(value);
    if (kernel.parameters[i].is_pointer && value != 0)
      pointed_into[i] = machine().allocation_with(static_cast<std::uint64_t>(value), 0).bytes;
    values.emplace_back(value);
  }
  return [=] { simulate(*module, *function, static_cast<int>(grid.blocks), values, pointed_into); };
}

}  // namespace mmagen::mock
