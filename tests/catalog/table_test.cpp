#include <nlohmann/json.hpp>
#include <set>

#include "spec/write.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

TEST_CASE("no two rows of a target have one name") {
  for (const Target* target : all_targets()) {
    std::set<std::string> seen;
    for (const Entry& entry : listed(*target, /*variations=*/true)) {
      const std::string name = default_name(Op::mma, request_naming(entry.form, *target));
      if (!seen.insert(name).second) FAIL(target->name << " lists " << name << " twice");
    }
    CHECK_FALSE(seen.empty());
  }
}

TEST_CASE("a row's spec, and each of its spellings, selects that row") {
  constexpr std::size_t step = 23;
  std::size_t count = 0;
  for (const Target* target : all_targets()) {
    for (const Entry& entry : listed(*target, /*variations=*/true)) {
      if (count++ % step != 0) continue;
      const Resolution row = resolve(entry);
      const std::string json = to_json(row.spec).dump();
      INFO(json);
      REQUIRE(resolve_one(json).instruction().form == entry.form);
      std::vector<std::string> spellings = row.instruction().aliases;
      spellings.push_back(row.instruction().mnemonic);
      for (const std::string& spelling : spellings) {
        const Resolution named =
            resolve_one(formatted(R"({{"target":"{}","instruction":"{}"}})", *target, spelling));
        INFO(spelling);
        REQUIRE(named.impossible() == nullptr);
        CHECK((named.instruction().mnemonic == spelling ||
               contains(named.instruction().aliases, spelling)));
      }
    }
  }
}

TEST_CASE("open fields take their documented defaults") {
  const auto mnemonic = [](const std::string& json) {
    return resolve_one(json).instruction().mnemonic;
  };
  CHECK(mnemonic(R"({"target":"sm_80","shape":[16,8,32],"dtypes":{"a":"f16"},"sparsity":"2:4"})") ==
        "mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32");
  CHECK(mnemonic(R"({"target":"sm_80","shape":[8,8,4],"dtypes":{"a":"f64"}})") ==
        "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64");
  CHECK(mnemonic(R"({"target":"sm_120a","shape":[16,8,32],"dtypes":{"a":"e4m3"}})") ==
        "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32");
  CHECK(has(mnemonic(R"({"target":"sm_120a","shape":[16,8,32],"dtypes":{"a":"e2m1"}})"),
            "kind::f8f6f4"));
  CHECK(has(mnemonic(R"({"target":"sm_120f","shape":[16,8,64],"dtypes":{"a":"mxfp4"}})"),
            "kind::mxf4.block_scale"));
}

TEST_CASE("code for a target covers the GPUs that its suffix allows") {
  const auto covers = [](const char* from, const char* to) {
    return find_target(from)->covers(*find_target(to));
  };
  CHECK(covers("sm_80", "sm_90a"));
  CHECK(covers("sm_120f", "sm_121a"));
  CHECK_FALSE(covers("sm_120f", "sm_121"));
  CHECK_FALSE(covers("sm_100f", "sm_110a"));
  CHECK_FALSE(covers("sm_90a", "sm_100a"));
  CHECK_FALSE(covers("sm_80", "gfx942"));
  CHECK_FALSE(covers("gfx942", "gfx950"));
}

}  // namespace
}  // namespace mmagen::testing
