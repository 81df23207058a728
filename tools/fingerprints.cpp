// Shows whether a change to mmagen changes what it plans or writes; docs/building.md has the
// method.
//
//   fingerprints draw COUNT [TARGET]   prints drawn GEMMs, one spec in a line
//   fingerprints plans FILE            for each spec, its plan and a fingerprint of its source
//   fingerprints all FILE              also of its LLVM IR, declarations and tune's candidates
#include <iostream>
#include <nlohmann/json.hpp>

#include "emit/llvm/bitcode.hpp"
#include "generate/artifact.hpp"
#include "harness/verify/gemm_draw.hpp"
#include "plan/gemm/tuning_candidates.hpp"
#include "spec/read.hpp"
#include "spec/write.hpp"
#include "support/fingerprint.hpp"
#include "support/system/files.hpp"
#include "support/version.hpp"
#include "tool.hpp"

namespace mmagen {
namespace {

/// Each comes with its resolved tuning, which bypasses the planner's choice, and without.
void draw(std::size_t count, const std::vector<const Target*>& targets) {
  for (std::size_t index = 0; index < count; ++index) {
    Spec spec = draw_gemm(index, targets).spec;
    if (spec.tuning != Tuning{}) std::cout << to_json(spec) << '\n';
    spec.tuning = {};
    std::cout << to_json(spec) << '\n';
  }
}

std::string fingerprint_as(ArtifactKind kind, const Resolution& resolution) {
  const std::string text = generate({resolution}, kind, Route::llvm, 1).content;
  return fingerprint_of(replace_all(text, version(), ""));
}

std::string fingerprint_of_candidates(Spec spec) {
  const Request& sizes = spec.request;
  spec.tuning = {};
  std::string all;
  for (const Tuning& tuning : tuning_candidates(spec, *spec.targets.front(), sizes.m.value_or(300),
                                                sizes.n.value_or(4096), sizes.k.value_or(4096))) {
    spec.tuning = tuning;
    all += to_json(spec).dump();
  }
  return fingerprint_of(all);
}

void print(const Resolution& resolution, bool everything, bool candidates) {
  const auto line = [](std::string_view what, const std::string& text) {
    std::cout << formatted("  {}: {}\n", what, text);
  };
  std::cout << formatted("{} on {}\n", resolution.spec.name, resolution.target());
  if (const Impossible* impossible = resolution.impossible()) {
    line("refused", formatted("{}", impossible->why));
    line("nearest", to_json(impossible->nearest).dump());
    return;
  }
  const auto* plan = std::get_if<GemmPlan>(&resolution.outcome);
  if (plan != nullptr) {
    for (const std::string& kernel : plan->description()) line("plan", kernel);
  }
  const bool is_amd = resolution.target().vendor() == Vendor::amd;
  line("source", fingerprint_as(is_amd ? ArtifactKind::hip : ArtifactKind::cuda, resolution));
  if (!everything) return;
  line("spec", to_json(resolution.spec).dump());
  line("llvm", fingerprint_of(lowering::bitcode_for({module_for(resolution)},
                                                    lowering::Defines::functions_too)));
  if (plan == nullptr) return;
  line("instructions", join(texts(plan->instructions(), &Instruction::mnemonic), " "));
  line("remarks", plan->advice + join(resolution.spec.warnings, "; "));
  line("declarations", fingerprint_as(ArtifactKind::decls, resolution));
  if (candidates) line("candidates", fingerprint_of_candidates(resolution.spec));
}

void print_all(const std::string& path, bool everything) {
  constexpr int specs_for_each_search = 16;  // A search for candidates makes a thousand plans.
  int number = 0;
  for (const std::string& line : split(read_input(path, max_spec_file_bytes), "\n")) {
    for (const auto& read : read_specs(line)) {
      if (const auto* unreadable = std::get_if<UnreadableSpec>(&read)) {
        std::cout << formatted("unreadable: {}\n", unreadable->why);
        continue;
      }
      const Spec& spec = std::get<Spec>(read);
      const bool searches = number++ % specs_for_each_search == 0;
      for (const Target* target : spec.targets) print(resolve(spec, *target), everything, searches);
    }
  }
}

void run(const std::vector<std::string>& words) {
  if (words.size() < 2 || !is_one_of<std::string>(words[0], {"draw", "plans", "all"}))
    fail(Exit::usage, "give draw COUNT [TARGET], plans FILE or all FILE");
  if (words[0] != "draw") return print_all(words[1], words[0] == "all");
  std::vector<const Target*> targets = all_targets();
  if (words.size() > 2) targets = {find_target(words[2])};
  if (targets.front() == nullptr) fail(Exit::usage, "{} is no target", words[2]);
  draw(std::stoul(words[1]), targets);
}

}  // namespace
}  // namespace mmagen

int main(int argc, char** argv) { return mmagen::run_tool(argc, argv, mmagen::run); }
