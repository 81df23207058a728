#include <map>

#include "testing.hpp"

namespace mmagen::testing {
namespace {

/// Neighbouring targets with the same counts share a line.
std::string support_table() {
  std::vector<std::pair<std::vector<std::string>, std::string>> lines;
  for (const Target* target : all_targets()) {
    std::map<const Group*, int> counts;
    for (const Entry& entry : listed(*target)) ++counts[entry.group];
    const std::string groups = join(
        texts(counts,
              [](const auto& each) { return formatted("{} {}", each.first->name, each.second); }),
        ", ");
    if (lines.empty() || lines.back().second != groups) lines.push_back({{}, groups});
    lines.back().first.push_back(target->name);
  }
  std::string table = "| Targets | Rows |\n|---|---|\n";
  for (const auto& [targets, groups] : lines)
    table += formatted("| {} | {} |\n", join(targets, ", "), groups);
  return table;
}

TEST_CASE("the docs' table of instructions is current") {
  const std::string table = support_table();
  INFO("docs/instructions.md should have:\n" << table);
  CHECK(has(source_text("docs/instructions.md"), table));
}

TEST_CASE("the README shows its example spec as it is") {
  CHECK(has(source_text("README.md"), source_text("specs/linear_bf16.json")));
}

}  // namespace
}  // namespace mmagen::testing
