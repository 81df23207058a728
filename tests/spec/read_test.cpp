#include <nlohmann/json.hpp>

#include "spec/read.hpp"
#include "spec/write.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

const char* const clean_spec =
    R"({"name":"k","target":"sm_80","shape":{"m":16,"n":8,"k":16},"dtypes":{"a":"f16"}})";

std::string clean_with(std::string_view from, std::string_view to) {
  REQUIRE(has(clean_spec, from));
  return replace_all(clean_spec, from, to);
}

TEST_CASE("bad input is refused with its field and cause") {
  const std::vector<std::array<std::string, 3>> cases{
      {"\"dtypes", R"("sparsty":"2:4","dtypes)",
       "sparsty: unknown key; the nearest known one is sparsity"},
      {"\"dtypes", R"("target":"sm_90","dtypes)", "target: this key is given twice"},
      {"\"dtypes", R"("tuning":{},"dtypes)", "tuning: does not apply to op mma"},
      {"\"dtypes", R"("instruction":"mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32","dtypes)",
       "shape.k: is 16, but the instruction says 8"},
      {":8,", ":8.5,", "shape.n: expected a whole number"},
      {":8,", ":1e30,", "shape.n: expected a whole number"},
      {":8,", ":\"dynamic\",", "shape.n: only a gemm"},
      {"\"n\":8,", "", "shape.n: this key is required"},
      {"f16", "fp8", "e4m3 on sm_80"},
      {"f16", "f17", "dtypes.a: expected one of f64"},
      {"sm_80", "sm_81", "target: sm_81 is not"},
      {"sm_80", "Blackwell", "sm_100a (B200) or sm_120a"},
      {"\"k\",", "\"k(); int x\",", "is not an identifier"},
      {"\"k\",", R"("k\n",)", "is not an identifier"},
      {"\"k\",", "\"class\",", "name: class is reserved"},
      {"\"dtypes\"", "\n  dtypes", "line 2, column 3"},
      {"\"f16\"", std::string(100, '['), "nested more than"}};
  for (const auto& [from, to, expected] : cases) {
    const auto [status, message] = failure_of([&] { as_read(clean_with(from, to)); });
    INFO(to << " gave " << message);
    CHECK(status == Exit::refused);
    CHECK(has(message, expected));
  }
}

TEST_CASE("c and d follow each other, and else the inputs") {
  const auto types = [](std::string_view dtypes) {
    const Request request =
        std::get<Spec>(read_specs(clean_with(R"("a":"f16")", dtypes)).front()).request;
    return formatted("{} {} {}", present(request.b), present(request.c), present(request.d));
  };
  CHECK(types(R"("a":"f16")") == "f16 f32 f32");
  CHECK(types(R"("a":"u4")") == "u4 s32 s32");
  CHECK(types(R"("a":"f16","c":"f16")") == "f16 f16 f16");
  CHECK(types(R"("a":"s8","b":"u8","d":"f16")") == "u8 f16 f16");
}

}  // namespace
}  // namespace mmagen::testing
