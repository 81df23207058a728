// The table against ptxas, both ways: what it lists compiles, and what it refuses does not.
#include <map>
#include <set>

#include "harness/data/random.hpp"
#include "harness/verify/matrix.hpp"
#include "missing_tools.hpp"
#include "testing.hpp"
#include "toolchain/external.hpp"

namespace mmagen::testing {
namespace {

void check_sample_of_every_group(Route route, int count) {
  std::map<const Group*, std::vector<Entry>> groups;
  for (const Target* target : all_targets()) {
    for (const Entry& entry : listed(*target, /*variations=*/true))
      groups[entry.group].push_back(entry);
  }
  REQUIRE(groups.size() == all_groups().size());
  Random random(3);
  std::vector<Resolution> rows;
  for (const auto& [group, entries] : groups) {
    for (int i = 0; i < count; ++i) {
      Resolution row = resolve(random.any_of(entries));
      row.spec.name += formatted("_{}", i);
      if (can_compile_for(row.target(), row.instruction().min_ptx)) rows.push_back(row);
    }
  }
  const std::vector<MatrixResult> results = run_matrix(rows, {.route = route});
  for (std::size_t i = 0; i < rows.size(); ++i) {
    INFO(rows[i].target().name << " " << rows[i].spec.name << ": " << results[i].message);
    CHECK(results[i].status == Exit::done);
  }
}

TEST_CASE("a sample of every group compiles through LLVM") {
  check_sample_of_every_group(Route::llvm, 24);
}
TEST_CASE("a sample of every group compiles from source") {
  check_sample_of_every_group(Route::source, 8);
}

TEST_CASE("the oldest target and the newest PTX compile by both routes") {
  for (
      const char* json :
      {R"({"target":"sm_70","shape":[8,8,4],"dtypes":{"a":"f16"},"layout":{"a":"col"}})",
       R"({"target":"sm_120a","shape":[16,8,64],"dtypes":{"a":"e2m1"},"scale":{"format":"ue8m0","block":16}})"}) {
    const Resolution row = resolve_one(json);
    if (!can_compile_for(row.target(), row.instruction().min_ptx)) continue;
    for (const Route route : all_values<Route>())
      CHECK(run_matrix({row}, {.route = route}).front().message.empty());
  }
}

Exit assemble(const std::string& ptx, const Target& target, Version version) {
  return failure_of([&] { assemble_ptx(ptx, target, version); }).first;
}

/// `ptx` with another .version and .target.
std::string retargeted(const std::string& ptx, const Target& target, Version version) {
  return formatted(".version {}\n.target {}\n{}", version, target,
                   ptx.substr(ptx.find(".address_size")));
}

std::vector<const Target*> nvidia_targets(const Row& row, bool that_have_it) {
  std::vector<const Target*> targets = all_targets();
  std::erase_if(targets, [&](const Target* target) {
    return target->vendor() != Vendor::nvidia || row.targets(*target) != that_have_it;
  });
  return targets;
}

bool worth_asking(const Resolution& valid, const Target& other, Version version) {
  const bool has_a_toolkit = other.generation != Generation::volta || version <= Version{8, 8};
  return has_a_toolkit && resolve(valid.spec, other).impossible() != nullptr;
}

TEST_CASE("ptxas takes retargeted PTX where the table has the row") {
  const Target& later = *find_target("sm_120");
  if (!can_compile_for(later)) return;
  const std::string ptx =
      compile({module_for(resolve_one(source_text("specs/mma_f16.json")))}, {.binary = false})
          .assembly;
  CHECK(assemble(retargeted(ptx, later, later.min_ptx), later, later.min_ptx) == Exit::done);
}

TEST_CASE("ptxas refuses a row on the targets where the table does") {
  Random random(5);
  int asked = 0;
  for (const Group& group : all_groups()) {
    for (const Row& row : group.rows) {
      const std::vector<const Target*> with = nvidia_targets(row, true);
      const std::vector<const Target*> without = nvidia_targets(row, false);
      if (with.empty() || without.empty()) continue;
      const std::vector<Entry> entries = listed(*with.front());
      const Resolution valid = resolve(*std::ranges::find(entries, &row, &Entry::row));
      // The newest target that lacks it is the likeliest to have it after all.
      for (const Target* other : {without.back(), random.any_of(without)}) {
        const Version version = std::max(valid.instruction().min_ptx, other->min_ptx);
        if (!worth_asking(valid, *other, version)) continue;
        if (!can_compile_for(*other, version)) continue;
        const std::string ptx = compile({module_for(valid)}, {.binary = false}).assembly;
        INFO(valid.instruction().mnemonic << " on " << other->name);
        CHECK(assemble(retargeted(ptx, *other, version), *other, version) == Exit::environment);
        ++asked;
      }
    }
  }
  if (had_every_tool()) CHECK(asked > 80);
}

TEST_CASE("ptxas refuses the forms that each rule of mma.sync forbids") {
  const Target& target = *find_target("sm_120a");
  if (!can_compile_for(target)) return;
  std::set<std::string_view> rules;
  for (const Group& group : all_groups()) {
    if (!group.name.starts_with("mma")) continue;
    std::map<const Rule*, Entry> examples;
    for (const Row& row : group.rows) {
      for_each_form(row, {}, [&](const Form& form) {
        const auto broken = std::ranges::count_if(
            group.rules, [&](const Rule& rule) { return !rule.allows(form); });
        if (broken == 1 && row.min_ptx < Version{9, 0})
          examples.try_emplace(broken_rule(group, form), Entry{&group, &row, &target, form});
      });
    }
    for (const auto& [rule, entry] : examples) {
      Resolution forbidden = resolve(entry);
      std::get<Instruction>(forbidden.outcome).intrinsic.clear();
      const std::string ptx = compile({module_for(forbidden)}, {.binary = false}).assembly;
      INFO(forbidden.instruction().mnemonic);
      CHECK(assemble(ptx, target, target.min_ptx) == Exit::environment);
      rules.insert(rule->code);
    }
  }
  CHECK(rules.size() == 9);
}

}  // namespace
}  // namespace mmagen::testing
