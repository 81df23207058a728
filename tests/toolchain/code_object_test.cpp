// No AMD GPU is at hand, so mmagen's linker is held to ld.lld's bytes.
#include "toolchain/code_object.hpp"
#include "emit/llvm/bitcode.hpp"
#include "generate/compile.hpp"
#include "support/system/files.hpp"
#include "testing.hpp"
#include "toolchain/backend.hpp"
#include "toolchain/elf.hpp"
#include "toolchain/external.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {
namespace {

/// The file up to the end of its last segment, less the place of the section headers.
std::string loaded_part(const std::string& file) {
  Elf64_Ehdr header = elf::records_in<Elf64_Ehdr>(file, 0, 1).front();
  std::size_t end = 0;
  for (const Elf64_Phdr& each : elf::records_in<Elf64_Phdr>(file, header.e_phoff, header.e_phnum))
    end = std::max(end, each.p_offset + each.p_filesz);
  header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
  return elf::bytes_of(std::vector{header}) + file.substr(sizeof header, end - sizeof header);
}

/// The headers of the sections that are loaded, less their names and hints for later links.
std::string loaded_sections(const std::string& file) {
  const Elf64_Ehdr header = elf::records_in<Elf64_Ehdr>(file, 0, 1).front();
  auto sections = elf::records_in<Elf64_Shdr>(file, header.e_shoff, header.e_shnum);
  std::erase_if(sections, [](const Elf64_Shdr& each) {
    return (each.sh_flags & SHF_ALLOC) == 0 || each.sh_size == 0;
  });
  for (Elf64_Shdr& each : sections) {
    each.sh_name = 0;
    if ((each.sh_flags & SHF_MERGE) != 0) each.sh_entsize = 0;
    each.sh_flags &= ~Elf64_Xword{SHF_MERGE};
  }
  return elf::bytes_of(sections);
}

bool have_lld() {
  return have_tool([] { find_llvm_tool("ld.lld"); });
}

void check_against_lld(const std::string& object) {
  const ScratchFolder folder;
  run_tool({find_llvm_tool("ld.lld"), "-shared", folder.write("in.o", object), "-o",
            folder.path("out")});
  const std::string ours = link_hsaco(object);
  const std::string theirs = folder.read("out");
  CHECK((loaded_part(ours) == loaded_part(theirs)));
  CHECK((loaded_sections(ours) == loaded_sections(theirs)));
}

TEST_CASE("a code object of one kernel or of many is what ld.lld makes") {
  if (!have_lld()) return;
  for (const char* name : {"gfx942", "gfx1100", "gfx1250"}) {
    std::vector<ir::Module> modules;
    for (int i = 0; i < 11; ++i) {
      modules.push_back(module_for(resolve_one(formatted(
          R"({{"name": "product_{}", "target": "{}", "op": "tile", "shape": "16x16x32", "dtypes": {{"a": "f16"}}}})",
          i, name))));
      if (!is_one_of(i, {0, 3, 10})) continue;
      INFO(name << ", " << modules.size() << " modules");
      check_against_lld(
          Backend(lowering::bitcode_for(modules, {}), *find_target(name), {}).object());
    }
  }
}

TEST_CASE("a code object with calls, a table and a variable is what ld.lld makes") {
  const Target& target = *find_target("gfx942");
  if (!have_lld() || !can_compile_for(target)) return;
  const std::string source = R"(
    __attribute__((device)) const int table[] = {3, 1, 4, 1, 5, 9, 2, 6};
    __attribute__((device)) int total;
    template <int n> __attribute__((device, noinline)) int digit(int i) { return table[i] + n; }
    extern "C" __attribute__((global)) void add(int i) { total += digit<1>(i); })";
  check_against_lld(assemble_amdgcn(compile_hip(source, target, 64), target, 64));
}

}  // namespace
}  // namespace mmagen::testing
