#include "toolchain/external.hpp"

#include <filesystem>

#include "support/system/files.hpp"
#include "support/text.hpp"
#include "toolchain/code_object.hpp"
#include "toolchain/tool_output.hpp"
#include "toolchain/tools.hpp"

namespace mmagen {
namespace {

struct Converted {
  std::string output;
  std::string log;
};

using IsWhole = std::function<bool(std::string_view)>;

/// Runs a tool that writes a file called `output`. It is given only relative names, since tools
/// read commas, @ and worse in a path.
Converted run_in(const ScratchFolder& folder, const std::vector<std::string>& command,
                 std::size_t input_bytes, const IsWhole& is_whole) {
  const std::string log = run_tool(command, folder.path(""), input_bytes);
  std::error_code missing;
  const std::string output =
      std::filesystem::is_regular_file(folder.path("output"), missing) ? folder.read("output") : "";
  if (!is_whole(output)) {
    fail(Exit::environment,
         "{} wrote {}; check that TMPDIR has room, or put another release first on PATH",
         command.front(),
         output.empty() ? "nothing"
                        : formatted("{} bytes that are cut short or damaged", output.size()));
  }
  return {output, log};
}

/// Runs `command FILE -o output` with `content` in a file called `file`.
Converted convert(std::vector<std::string> command, const std::string& file,
                  const std::string& content, const IsWhole& is_whole,
                  const ScratchFolder& folder = ScratchFolder()) {
  std::ignore = folder.write(file, content);
  command.insert(command.end(), {file, "-o", "output"});
  return run_in(folder, command, content.size(), is_whole);
}

/// nvcc gives a shell the real path of its input, in double quotes.
ScratchFolder folder_for_nvcc() {
  const std::string usual = temporary_folder();
  return ScratchFolder(usual.find_first_of("$`\\\"\n") == std::string::npos ? usual : "/tmp");
}

std::string wave_flag(int wave) {
  return wave == 64 ? "-mwavefrontsize64" : "-mno-wavefrontsize64";
}

}  // namespace

std::string compile_cuda(const std::string& source, const Target& target, Version ptx,
                         const KernelNames& kernels) {
  const auto is_whole = [&](std::string_view text) { return is_whole_ptx(text, kernels); };
  return convert({find_cuda_tool("nvcc", target, ptx), "-std=c++17", "--ptx",
                  "-Wno-deprecated-gpu-targets", "-arch=compute_" + target.name.substr(3)},
                 "kernels.cu", source, is_whole, folder_for_nvcc())
      .output;
}

Cubin assemble_ptx(const std::string& text, const Target& gpu, Version ptx, bool on_all_cores) {
  std::vector<std::string> command{find_cuda_tool("ptxas", gpu, ptx), "-v", "-arch=" + gpu.name};
  // A cubin records its options, so a number of threads here would make it vary with the host.
  if (on_all_cores && release_of(command.front()) >= Version{12, 9})
    command.emplace_back("--split-compile=0");
  const Converted result = convert(command, "kernels.ptx", text, [&](std::string_view cubin) {
    return is_whole_elf(cubin, Vendor::nvidia, kernels_in_ptx(text));
  });
  return {result.output, reports_from_ptxas(result.log)};
}

std::string make_fatbin(const std::vector<FatbinPart>& parts) {
  const auto first_release = [](const FatbinPart& part) {
    return toolkits_for(*part.target, {}).first;
  };
  const Target& newest = *std::ranges::max_element(parts, {}, first_release)->target;
  const ScratchFolder folder;
  std::vector<std::string> command{find_cuda_tool("fatbinary", newest, {}), "-64",
                                   "--create=output"};
  std::size_t bytes = 0;
  std::size_t images = 0;
  for (const FatbinPart& part : parts) {
    const auto add = [&](std::string_view kind, const std::string& content) {
      const std::string file = formatted("{}.{}", *part.target, kind);
      std::ignore = folder.write(file, content);
      command.push_back(
          formatted("--image3=kind={},sm={},file={}", kind, part.target->name.substr(3), file));
      bytes += content.size();
      ++images;
    };
    add("elf", part.cubin);
    if (!part.ptx.empty()) add("ptx", part.ptx);
  }
  const auto is_whole = [&](std::string_view fatbin) { return is_whole_fatbin(fatbin, images); };
  return run_in(folder, command, bytes, is_whole).output;
}

std::string compile_hip(const std::string& source, const Target& target, int wave) {
  // Without -cuid, clang names a symbol after the scratch folder and the output would vary.
  return convert(
             {find_llvm_tool("clang"), "-x", "hip", "-std=c++17", "-O2", "-S", "--cuda-device-only",
              "-nogpulib", "-nogpuinc", "-cuid=mmagen", "--offload-arch=" + target.name,
              wave_flag(wave), formatted("-mcode-object-version={}", code_object_version(target))},
             "kernels.hip", source, is_whole_amdgcn)
      .output;
}

std::string assemble_amdgcn(const std::string& assembly, const Target& target, int wave) {
  return convert({find_llvm_tool("clang"), "-c", "--target=amdgcn-amd-amdhsa",
                  "-mcpu=" + target.name, wave_flag(wave)},
                 "kernels.s", assembly,
                 [](std::string_view object) { return is_whole_elf(object, Vendor::amd); })
      .output;
}

}  // namespace mmagen
