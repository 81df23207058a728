// The compilers that users build generated source with. Each function returns all that one says,
// and then "failed" if it did.
#pragma once

#include <filesystem>

#include "support/system/shared_library.hpp"
#include "testing.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {

using Flags = std::vector<std::string>;

inline void check_silent(const std::string& said) {
  INFO(said);
  CHECK(said.empty());
}

inline void check_says(const std::string& said, std::string_view words) {
  INFO(said);
  CHECK(has(said, words));
}

/// `command` gets `source` in a file of that `extension`, and an output file.
inline std::string compiler_says(Flags command, const std::string& source,
                                 std::string_view extension) {
  const ScratchFolder folder;
  command.insert(command.end(), {folder.write(formatted("user.{}", extension), source), "-o",
                                 folder.path("user.out")});
  const Finished run = run_program(command);
  return formatted("{}{}{}", run.output, run.errors, run.status == 0 ? "" : "failed");
}

/// g++ has a note on the ABI for any kernel that takes a tensor map.
inline std::string nvcc_says(const std::string& nvcc, Flags flags, const std::string& source) {
  flags.insert(flags.begin(),
               {nvcc, "-std=c++17", "--Werror=all-warnings", "-Wno-deprecated-gpu-targets",
                "-Xcompiler=-Wall,-Wextra,-Werror,-Wno-psabi"});
  return compiler_says(flags, source, "cu");
}

inline bool have_clang() {
  return have_tool([] { find_llvm_tool("clang"); });
}

/// It only parses, unless `flags` has -S.
inline std::string clang_says(Flags flags, const std::string& source) {
  if (!contains(flags, "-S")) flags.emplace_back("-fsyntax-only");
  flags.insert(flags.begin(), {find_llvm_tool("clang"), "-std=c++17", "-Wall", "-Wextra"});
  return compiler_says(flags, source, "cpp");
}

/// clang's device pass, with no ROCm.
inline std::string hip_says(const std::string& source, std::string_view gpu, Flags flags = {}) {
  flags.insert(flags.end(), {"-x", "hip", "-nogpulib", "-nogpuinc", "--cuda-device-only",
                             formatted("--offload-arch={}", gpu)});
  return clang_says(flags, source);
}

inline std::string find_hipcc() {
  const Flags found = programs_named({"hipcc"});
  if (found.empty()) fail(Exit::environment, "install hipcc");
  return found.front();
}

/// The host's pass and the device's, to an object.
inline std::string hipcc_says(const std::string& source, std::string_view gpu, Flags flags = {}) {
  if (gpu == "gfx1100") flags.emplace_back("-nogpulib");  // ROCm 5.2 has no library for it.
  flags.insert(flags.begin(), {find_hipcc(), "-std=c++17", "-Wall", "-Wextra", "-O1", "-c",
                               formatted("--offload-arch={}", gpu)});
  return compiler_says(flags, source, "hip");
}

/// The nvcc of the least CUDA that the manual names.
inline std::string find_oldest_nvcc() {
  for (const std::string& nvcc : programs_named({"nvcc"})) {
    if (release_of(nvcc) == Version{12, 0}) return nvcc;
  }
  fail(Exit::environment, "install cuda-nvcc-impl=12.0");
}

/// The prefixes, beside the folders of PATH, that have this file.
inline std::vector<std::filesystem::path> prefixes_with(std::string_view file) {
  std::vector<std::filesystem::path> prefixes;
  for (const std::string& folder : split(environment_variable("PATH"), ":")) {
    const std::filesystem::path prefix = std::filesystem::path(folder).parent_path();
    if (std::filesystem::exists(prefix / file)) prefixes.push_back(prefix);
  }
  return prefixes;
}

/// NVRTC or hipRTC, whose functions differ only in how their names start.
class RuntimeCompiler {
 public:
  /// `api` is "nvrtc" or "hiprtc". It is the first of these major releases that is installed.
  RuntimeCompiler(std::string api, const std::vector<int>& releases)
      : api_(std::move(api)), library_(files_of(api_, releases), "install " + api_) {}

  struct Result {
    std::string said;
    std::string code;  ///< PTX, or a code object.
  };

  [[nodiscard]] Result compile(const std::string& source, const Flags& flags) const {
    void* program = nullptr;
    REQUIRE(call("CreateProgram", &program, source.c_str(), "user.cu", 0, nullptr, nullptr) == 0);
    std::vector options{"-std=c++17"};
    for (const std::string& flag : flags) options.push_back(flag.c_str());
    const bool built =
        call("CompileProgram", program, static_cast<int>(options.size()), options.data()) == 0;
    const auto get = [&](const std::string& getter) {
      std::size_t size = 0;
      REQUIRE(call(getter + "Size", program, &size) == 0);
      std::string bytes(size, '\0');
      if (size != 0) REQUIRE(call(getter, program, bytes.data()) == 0);
      return bytes.erase(bytes.find_last_not_of('\0') + 1);
    };
    Result result{get("GetProgramLog") + (built ? "" : "failed"),
                  built ? get(api_ == "nvrtc" ? "GetPTX" : "GetCode") : ""};
    CHECK(call("DestroyProgram", &program) == 0);
    return result;
  }

 private:
  static Flags files_of(const std::string& api, const std::vector<int>& releases) {
    Flags files;
    for (const int release : releases) {
      const std::string name = formatted("lib{}.so.{}", api, release);
      for (const auto& prefix : prefixes_with("lib/" + name))
        files.push_back((prefix / "lib" / name).string());
      files.push_back(name);
    }
    return files;
  }

  template <class... Args>
  [[nodiscard]] int call(const std::string& name, Args... args) const {
    return library_.call((api_ + name).c_str(), args...);
  }

  std::string api_;
  SharedLibrary library_;
};

}  // namespace mmagen::testing
