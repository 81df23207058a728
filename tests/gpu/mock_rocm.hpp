// Ways to put the mock in rocm/ under the program, or under the tests' own process.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "spec/write.hpp"
#include "support/system/shared_library.hpp"
#include "testing.hpp"

namespace mmagen::testing {

constexpr const char* mi300x = "gfx942:sramecc+:xnack-";

inline std::string mock_rocm_path() {
  return std::filesystem::path(program_path()).parent_path() / "tests/rocm/libamdhip64.so.7";
}

inline std::string line_of(const Spec& spec) { return to_json(spec).dump() + "\n"; }

/// A folder with the mock under the names of ROCm 7's libraries.
class RocmMachine {
 public:
  /// `specs` has a line for each spec whose kernels may be launched. The first is also spec.json.
  RocmMachine(std::string gpus, const std::string& specs) : gpus_(std::move(gpus)) {
    for (const char* name : {"libamdhip64.so.7", "libhipblaslt.so.1"})
      std::filesystem::create_symlink(mock_rocm_path(), folder.path(name));
    std::ignore = folder.write("specs.jsonl", specs);
    std::ignore = folder.write("spec.json", specs.substr(0, specs.find('\n')));
  }

  /// Runs a script, in which the mock must find no misuse and no leak.
  [[nodiscard]] Finished run(std::string_view script) const {
    const Finished finished = shell(
        folder, formatted("export LD_LIBRARY_PATH=$PWD ROCM_PATH=$PWD MOCK_SPECS=$PWD/specs.jsonl "
                          "CUDA_VISIBLE_DEVICES=-1 MOCK_GPUS={}\n{}",
                          gpus_, script));
    INFO(script << "\n" << finished.errors);
    CHECK(!has(finished.errors, "mock ROCm:"));
    return finished;
  }

  /// What a script prints, which must succeed.
  [[nodiscard]] std::string output_of(std::string_view script) const {
    const Finished finished = run(script);
    INFO(script << "\n" << finished.output << finished.errors);
    REQUIRE(finished.status == 0);
    return finished.output;
  }

  /// Makes the mock this process's ROCm, for good.
  [[nodiscard]] SharedLibrary load() const {
    setenv("MOCK_GPUS", gpus_.c_str(), 1);
    setenv("MOCK_SPECS", folder.path("specs.jsonl").c_str(), 1);
    setenv("ROCM_PATH", folder.path("").c_str(), 1);
    std::filesystem::create_directory_symlink(".", folder.path("lib"));
    return {{mock_rocm_path()}, ""};
  }

  ScratchFolder folder;

 private:
  std::string gpus_;
};

}  // namespace mmagen::testing
