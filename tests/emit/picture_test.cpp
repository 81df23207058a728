// `mmagen layout`, as a user runs it.
#include <nlohmann/json.hpp>

#include "support/system/files.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

using nlohmann::json;

std::string spec(std::string_view target, int m, int n, int k, std::string_view type,
                 std::string_view more = "") {
  return formatted(
      R"({{"target": "{}", "shape": {{"m": {}, "n": {}, "k": {}}}, "dtypes": {{"a": "{}"}}{}}})",
      target, m, n, k, type, more);
}

std::string shown(const std::string& text, const std::string& format) {
  const Finished run = mmagen({"layout", "--spec", "-", "--format", format}, text);
  INFO(run.errors);
  REQUIRE(run.status == 0);
  return run.output;
}

const std::string plain = spec("sm_80", 16, 8, 16, "f16");

TEST_CASE("layout: JSON gives each slot of each lane its row and column") {
  const json maps = json::parse(shown(plain, "json"));
  CHECK(maps.size() == 4);
  CHECK(maps["a"].size() == 32);
  CHECK(maps["b"][6] == json::parse("[[4, 1], [5, 1], [12, 1], [13, 1]]"));
  CHECK(maps["d"][6] == json::parse("[[1, 4], [1, 5], [9, 4], [9, 5]]"));
}

TEST_CASE("layout: JSON names blocks, marks unused slots and leaves out shared operands") {
  CHECK(json::parse(shown(spec("sm_70", 8, 8, 4, "f16"), "json"))["a"][21][2] == json{5, 2, 1});

  const json scaled = json::parse(shown(source_text("specs/mma_mxfp4.json"), "json"));
  CHECK(scaled["scale_a"][1] == json::parse("[[8, 0], [8, 1], null, null]"));

  const json sparse =
      json::parse(shown(spec("sm_90a", 64, 8, 32, "f16", R"(, "sparsity": "2:4")"), "json"));
  CHECK(sparse.size() == 3);
  CHECK(sparse.at("metadata").size() == 128);
  CHECK_FALSE(sparse.contains("a"));
}

TEST_CASE("layout: text gives each element's lane and register") {
  const std::string text = shown(plain, "text");
  CHECK(find_match(text, R"( 9 \| +4:r1.0 +4:r1.1 +5:r1.0 )"));  // A.
  CHECK(find_match(text, R"(15 \| +28:r2 +28:r3 +29:r2 )"));     // C and D.
  CHECK(text == mmagen({"layout", "--spec", "-"}, plain).output);

  const std::string bits = shown(spec("sm_80", 16, 8, 256, "b1", R"(, "bit_op": "and")"), "text");
  CHECK(find_match(bits, R"(160-191 \| +1:r1.0-31 +5:r1.0-31 )"));  // B.

  const std::string wide = shown(spec("sm_90a", 64, 256, 16, "f16"), "text");
  CHECK(has(wide, "In shared memory, so not shown: A and B."));
  CHECK(wide.ends_with("127:r127\n"));
  CHECK(std::ranges::max(split(wide, "\n"), {}, &std::string::size).size() <= 100);
}

TEST_CASE("layout: the SVG labels lanes and registers, and enlarges a corner of a wide operand") {
  const std::string small = shown(plain, "svg");
  CHECK(small.starts_with("<svg "));
  CHECK(small.ends_with("</svg>\n"));
  // In the legend, then as A's four pairs, B's two, and C's two.
  CHECK(std::ranges::count_if(split(small, "\n"), [](const std::string& line) {
          return line.ends_with(R"("cell">31</text>)");
        }) == 1 + 4 + 2 + 2);
  CHECK(has(small, ">r3<"));
  CHECK_FALSE(has(small, "corner"));
  CHECK(has(shown(spec("sm_90a", 64, 256, 16, "f16"), "svg"), "top left corner, registers"));

  const ScratchFolder folder;
  REQUIRE(mmagen({"layout", "--spec", "-", "-o", folder.path("map.svg")}, plain).status == 0);
  CHECK(folder.read("map.svg") == small);
}

TEST_CASE("layout: needs one instruction whose maps are known") {
  const auto status_for = [](const std::string& text) {
    return mmagen({"layout", "--spec", "-"}, text).status;
  };
  CHECK(status_for(formatted("[{}, {}]", plain, spec("sm_80", 16, 8, 8, "f16"))) == 2);
  CHECK(mmagen({"layout", "--spec", "-", "--target", "sm_80,sm_90"}, plain).status == 2);
  CHECK(status_for(source_text("specs/gemm_f16.json")) == 2);
  CHECK(status_for(spec("sm_80", 16, 8, 17, "f16")) == 1);

  const Finished opaque =
      mmagen({"layout", "--spec", "-", "--format", "json"}, spec("sm_80", 16, 16, 16, "f16"));
  CHECK(opaque.status == 1);
  CHECK(json::parse(opaque.output)[0]["code"] == "opaque_fragments");
}

}  // namespace
}  // namespace mmagen::testing
