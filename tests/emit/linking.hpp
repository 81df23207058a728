// What a user does with LLVM IR and MLIR: adds code that calls it, optimises and compiles.
#pragma once

#include "harness/data/random.hpp"
#include "testing.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {

inline bool have_llvm_tools() {
  return have_tool([] {
    for (const char* name : {"llvm-link", "opt", "llc", "mlir-opt", "mlir-translate"})
      find_llvm_tool(name);
  });
}

/// The output of one of LLVM's tools, which reads `input` after any files in `arguments`.
inline std::string through(const std::string& tool, std::vector<std::string> arguments,
                           const std::string& input) {
  arguments.insert(arguments.begin(), find_llvm_tool(tool));
  arguments.insert(arguments.end(), {"-", "-o", "-"});
  const Finished finished = run_program(arguments, input);
  INFO(tool << ": " << finished.errors);
  REQUIRE(finished.status == 0);
  return finished.output;
}

/// The options that the first lines of a generated file give to llc.
inline std::vector<std::string> llc_options(const std::string& generated) {
  return split(present(find_match(generated.substr(0, 1000), "Compile with: llc ([^\n]*)"))[1],
               " ");
}

/// Optimises `ir`, which holds what was `generated`, and compiles it as that says.
inline std::string optimised_assembly(const std::string& ir, const std::string& generated) {
  return through("llc", llc_options(generated), through("opt", {"-O3"}, ir));
}

inline std::string linked_assembly(const std::string& generated, const std::string& caller) {
  const ScratchFolder folder;
  return optimised_assembly(through("llvm-link", {folder.write("ours.ll", generated)}, caller),
                            generated);
}

/// Seeded rows from each of the target's groups, with scales and without, named row0 and on.
inline std::vector<Resolution> rows_of_each_group(const Target& target, std::size_t count) {
  std::map<std::pair<std::string, bool>, std::vector<Entry>> groups;
  for (const Entry& entry : listed(target, /*variations=*/false))
    groups[{entry.group->name, is_scaled(entry.form)}].push_back(entry);
  Random random(1);
  std::vector<Resolution> rows;
  for (const auto& [key, entries] : groups) {
    for (const Entry& entry : random.sample(entries, count)) {
      rows.push_back(resolve(entry));
      rows.back().spec.name = formatted("row{}", rows.size() - 1);
    }
  }
  return rows;
}

}  // namespace mmagen::testing
