#include "toolchain/tools.hpp"

#include <llvm/Config/llvm-config.h>
#include <cstring>
#include <filesystem>
#include <future>
#include <map>
#include <mutex>
#include <set>

#include "support/error.hpp"
#include "support/system/process.hpp"
#include "support/warning.hpp"

namespace mmagen {
namespace {

/// Where NVIDIA's wheels have their tools, if pip installed this program too.
std::vector<std::string> pip_tool_folders() {
  namespace fs = std::filesystem;
  std::error_code missing;
  const fs::path prefix = fs::read_symlink("/proc/self/exe", missing).parent_path().parent_path();
  std::set<fs::path> sites{prefix};  // After `pip install --target`.
  for (const fs::directory_entry& each : fs::directory_iterator(prefix / "lib", missing)) {
    if (each.path().filename().string().starts_with("python3"))
      sites.insert({each.path() / "site-packages", each.path() / "dist-packages"});
  }
  std::vector<std::string> folders;
  for (const fs::path& site : sites)
    folders.insert(folders.end(), {site / "nvidia/cu13/bin", site / "nvidia/cuda_nvcc/bin"});
  return folders;
}

/// A hundred times what ptxas and nvcc need, for the sake of busy machines.
std::chrono::seconds time_limit_for(std::size_t input_bytes) {
  const std::string setting = environment_variable("MMAGEN_TOOL_TIMEOUT");
  if (setting.empty()) return std::chrono::seconds(60 + input_bytes / 1024);
  constexpr std::int64_t longest = 1'000'000;
  const auto seconds = parse_integer(setting);
  if (!seconds || *seconds < 1 || *seconds > longest) {
    fail(Exit::usage, "MMAGEN_TOOL_TIMEOUT takes whole seconds from 1 to {}, not {}", longest,
         excerpt(setting));
  }
  return std::chrono::seconds(*seconds);
}

}  // namespace

std::string llvm_version() { return LLVM_VERSION_STRING; }

std::vector<std::string> programs_named(const std::vector<std::string>& names) {
  std::vector<std::string> folders = split(environment_variable("MMAGEN_TOOL_PATH"), ":");
  if (folders.empty()) {
    folders = split(environment_variable("PATH"), ":");
    for (const std::string& folder : pip_tool_folders()) folders.push_back(folder);
    if (const std::string home = environment_variable("CUDA_HOME"); !home.empty())
      folders.push_back(home + "/bin");
    folders.emplace_back("/usr/local/cuda/bin");
  }
  std::vector<std::string> programs;
  for (const std::string& name : names) {
    for (const std::string& folder : folders) {
      if (const auto path = program_in(folder, name)) add_once(programs, *path);
    }
  }
  return programs;
}

Version release_of(const std::string& program) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_future<Version>>
      known;  // With failures, which may be slow.
  const auto ask = [program] {
    const auto release =
        find_match(run_tool({program, "--version"}), "release ([0-9]{1,3})\\.([0-9]{1,2})");
    if (!release) fail(Exit::environment, "{} --version names no release", program);
    return Version(std::stoi((*release)[1]), std::stoi((*release)[2]));
  };
  const std::scoped_lock lock(mutex);
  return known.try_emplace(program, std::async(std::launch::deferred, ask)).first->second.get();
}

std::string find_cuda_tool(const std::string& name, const Target& target, Version ptx) {
  const ToolkitRange range = toolkits_for(target, ptx);
  std::vector<std::string> others;
  for (const std::string& program : programs_named({name})) {
    try {
      const Version release = release_of(program);
      if (release >= range.first && release < range.end) return program;
      others.push_back(formatted("{} is {}", program, release));
    } catch (const Error& error) {
      if (error.status() != Exit::environment) throw;
      others.push_back(formatted("{} is broken", program));
      warn_once(error.what());
    }
  }
  fail(Exit::environment,
       "{} needs {} from CUDA {} or later{}, and {}; install the CUDA toolkit or conda-forge's "
       "cuda-nvcc-tools, and add its bin folder to PATH; a wheel gets ptxas from "
       "pip install 'mmagen[cuda13]' or 'mmagen[cuda12]'",
       target, name, range.first,
       target.generation == Generation::volta ? formatted(" but before {}", range.end) : "",
       others.empty() ? "none was found" : listing(others, "and"));
}

// Triton's issue 9433 and pull request 11781 have the cases, and confirm the fix.
std::optional<std::string> wgmma_fault_of(Version release) {
  constexpr Version first_wgmma{12, 0};
  constexpr Version fixed{13, 3};
  if (release < first_wgmma || release >= fixed) return std::nullopt;
  return formatted(
      "ptxas {} may rewrite a register that a wgmma still reads as its A, which {} no longer does; "
      "use that, or check such kernels with verify --on gpu",
      release, fixed);
}

std::string find_llvm_tool(const std::string& name) {
  const std::vector<std::string> programs =
      programs_named({formatted("{}-{}", name, LLVM_VERSION_MAJOR), name});
  if (!programs.empty()) return programs.front();
  fail(Exit::environment, "{} was not found; install the one of LLVM {} (Debian: {}-{})", name,
       LLVM_VERSION_MAJOR, name == "ld.lld" ? "lld" : name, LLVM_VERSION_MAJOR);
}

std::string run_tool(const std::vector<std::string>& command, const std::string& folder,
                     std::size_t input_bytes) {
  const std::chrono::seconds limit = time_limit_for(input_bytes);
  const Finished finished = run_program(command, "", {folder, limit});
  std::string said = finished.output + finished.errors;
  if (finished.status == 0) return said;
  constexpr std::string_view other = "put another release first on PATH";
  if (finished.ran_out_of_time) {
    fail(Exit::environment,
         "{} did not finish in {} s, and was stopped; {}, or give it more seconds in "
         "MMAGEN_TOOL_TIMEOUT",
         command.front(), limit.count(), other);
  }
  constexpr std::size_t each_end = 2000;
  if (said.size() > 2 * each_end) said.replace(each_end, said.size() - 2 * each_end, "\n...\n");
  fail(Exit::environment, "{} {}; if its words name no other cause, {}:\n{}", command.front(),
       finished.status < 0 ? formatted("crashed ({})", strsignal(-finished.status))
                           : formatted("failed with status {}", finished.status),
       other, said.empty() ? "(it said nothing)" : said);
}

}  // namespace mmagen
