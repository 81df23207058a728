#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/commands/commands.hpp"
#include "cli/replies.hpp"
#include "cli/shared_options.hpp"
#include "gpu/gpu.hpp"
#include "gpu/peers/library.hpp"
#include "support/system/files.hpp"
#include "support/version.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::cli {
namespace {

struct DoctorArguments {
  OutputOptions output;
};

void declare(Flags& flags, DoctorArguments& options) {
  options.output.add_format(flags, {"text", "json"});
  options.output.add_output(flags);
}

using Json = nlohmann::ordered_json;

struct Finding {
  std::string name;
  std::string adds;                 ///< What cannot be done without it.
  std::vector<std::string> found;   ///< A line for each copy.
  std::vector<std::string> advice;  ///< What is missing or broken, and what to do about it.
};

/// Runs `look`, and keeps its failure as advice.
void attempt(Finding& finding, const std::function<void()>& look) {
  try {
    look();
  } catch (const Error& error) {
    add_once(finding.advice, std::string(error.what()));
  }
}

/// The targets that none of `releases` can build, under the releases that could.
std::vector<std::string> gaps_in(const std::vector<Version>& releases) {
  std::map<std::string, std::vector<std::string>> gaps;
  for (const Target* target : all_targets()) {
    if (target->vendor() != Vendor::nvidia) continue;
    const ToolkitRange range = toolkits_for(*target, {});
    const auto fits = [&](Version each) { return each >= range.first && each < range.end; };
    if (std::ranges::any_of(releases, fits)) continue;
    const bool too_new = std::ranges::max(releases) >= range.end;
    gaps[too_new ? formatted("a release before {}", range.end)
                 : formatted("release {} or later", range.first)]
        .push_back(target->name);
  }
  return texts(gaps, [](const auto& gap) {
    return formatted("{} would add {}", gap.first, listing(gap.second, "and"));
  });
}

Finding cuda_tool(const std::string& name, const std::string& adds,
                  std::string_view other_source = "") {
  Finding finding{name, adds};
  std::vector<Version> releases;
  std::set<std::filesystem::path> files;
  for (const std::string& program : programs_named({name})) {
    if (!files.insert(std::filesystem::canonical(program)).second) continue;
    attempt(finding, [&] {
      releases.push_back(release_of(program));
      finding.found.push_back(formatted("{} ({})", releases.back(), program));
      const std::optional<std::string> fault = wgmma_fault_of(releases.back());
      if (fault && name == "ptxas") add_once(finding.advice, *fault);
    });
  }
  if (releases.empty()) {
    finding.advice.push_back(
        formatted("install the CUDA toolkit and add its bin folder to PATH{}", other_source));
  } else {
    std::ranges::copy(gaps_in(releases), std::back_inserter(finding.advice));
  }
  return finding;
}

Finding llvm_tool(const std::string& name, const std::string& adds) {
  Finding finding{name, adds};
  attempt(finding, [&] {
    const std::string program = find_llvm_tool(name);
    const auto number = find_match(run_tool({program, "--version"}), "[0-9]+\\.[0-9]+\\.[0-9]+");
    finding.found.push_back(formatted("{} ({})", number ? number->front() : "unknown", program));
  });
  return finding;
}

Finding peer_library(const PeerLibrary& library, Gpu& gpu) {
  Finding finding{library.name, formatted("the peer that bench compares {}with",
                                          library.is_sparse ? "a sparse gemm " : "")};
  attempt(finding, [&] {
    library.load(gpu, gpu.stream());
    finding.found.emplace_back("loaded");
  });
  return finding;
}

/// The first GPU of each vendor, and the libraries for those that are there.
void add_gpus(std::vector<Finding>& findings) {
  Finding gpus{"GPU", "--on gpu, and the commands that time or compare kernels"};
  std::vector<Finding> libraries;
  for (const Vendor vendor : all_values<Vendor>()) {
    attempt(gpus, [&] {
      Gpu gpu(vendor);
      gpus.found.push_back(formatted("{} ({}; {} {})", gpu.name(), gpu.target(),
                                     vendor == Vendor::amd ? "HIP" : "a driver for CUDA",
                                     gpu.driver().release()));
      for (const PeerLibrary& library : peer_libraries(vendor))
        libraries.push_back(peer_library(library, gpu));
    });
  }
  if (!gpus.found.empty()) gpus.advice.clear();  // Few machines want the other vendor's too.
  findings.push_back(gpus);
  findings.insert(findings.end(), libraries.begin(), libraries.end());
}

std::vector<Finding> examine() {
  std::vector<Finding> findings{{"mmagen", "", {version()}},
                                {"LLVM", "", {formatted("{} (linked in)", llvm_version())}},
                                cuda_tool("ptxas", "cubins, and embedded kernels for NVIDIA",
                                          "; or, for a wheel, pip install 'mmagen[cuda13]'"),
                                cuda_tool("nvcc", "--via source for NVIDIA"),
                                cuda_tool("fatbinary", "--emit fatbin"),
                                llvm_tool("clang", "--via source for AMD")};
  add_gpus(findings);
  return findings;
}

std::string text_of(const Finding& finding) {
  std::vector<std::string> lines = finding.found;
  if (lines.empty()) lines.push_back(formatted("missing; it would add {}", finding.adds));
  lines.insert(lines.end(), finding.advice.begin(), finding.advice.end());
  constexpr std::size_t indent = 11;
  return formatted("{:<{}}{}\n", finding.name, indent,
                   join(lines, formatted("\n{:{}}", "", indent)));
}

Json json_of(const std::vector<Finding>& findings) {
  Json array = Json::array();
  for (const Finding& each : findings) {
    array.push_back(
        {{"name", each.name}, {"found", each.found}, {"adds", each.adds}, {"advice", each.advice}});
  }
  return array;
}

Exit execute(const DoctorArguments& options) {
  const std::vector<Finding> findings = examine();
  write_output(options.output.path, options.output.format() == "json"
                                        ? json_text(json_of(findings))
                                        : join(texts(findings, text_of), ""));
  return Exit::done;
}

}  // namespace

Command doctor_command() {
  return make_command<DoctorArguments>(
      {"doctor", "Shows the tools and the GPU found, and what a missing one would add",
       "--format json"},
      declare, execute);
}

}  // namespace mmagen::cli
