#include "testing.hpp"

namespace mmagen::testing {
namespace {

TEST_CASE("the docs' table of instructions is current") {
  const std::string table = mmagen({"list", "--format", "summary"}).output;
  REQUIRE(has(table, "| sm_70 | mma 12, wmma 48 |\n"));
  INFO("docs/instructions.md should have:\n" << table);
  CHECK(has(source_text("docs/instructions.md"), formatted("\n\n{}\n", table)));
}

}  // namespace
}  // namespace mmagen::testing
