#include <nlohmann/json.hpp>
#include <set>

#include "generate/compile.hpp"
#include "spec/write.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

Resolution quantised_gemm(std::string_view dtypes, std::string_view keys,
                          std::string_view target = "sm_89") {
  return resolve_one(formatted(
      R"({{"op":"gemm","target":"{}","shape":["dynamic","dynamic","dynamic"],"dtypes":{{{}}},{}}})",
      target, dtypes, keys));
}

std::string scale_b(std::string_view keys, std::string_view others = "") {
  return formatted(R"("scale":{{"b":{{"format":"f16",{}}}}}{})", keys, others);
}

constexpr std::string_view int4 = R"("a":"f16","b":"u4")";
constexpr std::string_view fp8 = R"("a":"e4m3")";

TEST_CASE("quantisation that cannot be is refused with some that can") {
  const std::vector<std::pair<Resolution, std::string>> cases{
      {quantised_gemm(int4, scale_b(R"("block":96)")), "scale.b.block"},
      {quantised_gemm(int4, scale_b(R"("block":8)")), "scale.b.block"},
      {quantised_gemm(fp8, scale_b(R"("block":[3,128])")), "scale.b.block"},
      {quantised_gemm(fp8, scale_b(R"("block":16)")), "scale.b.block"},
      {quantised_gemm(fp8, scale_b(R"("block":32)"), "gfx1250"), "scale.b.block"},
      {quantised_gemm(R"("a":"f16")", scale_b(R"("block":128)")), "scale.b.block"},
      {quantised_gemm(int4, R"("scale":{"format":"f16","block":128})"), "scale.a.block"},
      {quantised_gemm(int4, scale_b(R"("block":32,"layout":"swizzled_128x4")")), "scale.b.layout"},
      {quantised_gemm(int4, scale_b(R"("block":32,"zero_point":16)")), "scale.b.zero_point"},
      {quantised_gemm(R"("a":"s8")", scale_b(R"("block":"row","zero_point":true)")),
       "scale.b.zero_point"},
      {quantised_gemm(R"("a":"f16","b":"e2m1")", scale_b(R"("block":32,"zero_point":1)")),
       "scale.b.zero_point"},
      {quantised_gemm(R"("a":"s8","d":"s32")", scale_b(R"("block":"row")")), "dtypes.d"},
      {quantised_gemm(R"("a":"e4m3","acc":"f16")", scale_b(R"("block":128)")), "dtypes.acc"},
      {quantised_gemm(int4, R"("sparsity":{"pattern":"2:4","operand":"b"})"), "sparsity"},
      {quantised_gemm(int4, R"("weights":{"order":"gptq"})"), "weights.order"},
      {quantised_gemm(int4, scale_b(R"("block":"row")", R"(,"weights":{"g_idx":true})")),
       "weights.g_idx"},
      {quantised_gemm(R"("a":"f16","b":"u8")",
                      scale_b(R"("block":32)", R"(,"weights":{"order":"awq"})")),
       "dtypes.b"},
      {quantised_gemm(
           int4, scale_b(R"("block":32)", R"(,"weights":{"order":"awq"},"layout":{"b":"row"})")),
       "layout.b"},
      {quantised_gemm(int4,
                      scale_b(R"("block":32)", R"(,"weights":{"order":"awq"},"batched":true)")),
       "batched"},
      {quantised_gemm(int4, scale_b(R"("block":32)", R"(,"weights":{"order":"awq"})")),
       "scale.b.zero_point"},
      {quantised_gemm(int4, R"("tuning":{"tile":[16,512,64]})"), "tuning.tile"},
      {quantised_gemm(R"("a":"bf16","b":"mxfp4")", R"("batched":true)", "sm_75"), "target"}};
  for (const auto& [resolution, field] : cases) {
    INFO(to_json(resolution.spec).dump());
    REQUIRE(resolution.impossible() != nullptr);
    CHECK(resolution.impossible()->why.field == field);
    CHECK(resolve_one(to_json(resolution.impossible()->nearest).dump()).impossible() == nullptr);
  }
}

TEST_CASE("the nearest gemm keeps a checkpoint's weights and scales") {
  const Resolution refused = quantised_gemm(fp8, scale_b(R"("block":[128,128])"), "gfx942");
  REQUIRE(refused.impossible() != nullptr);
  const Gemm nearest(refused.impossible()->nearest);
  CHECK(nearest.a.type == Element::e4m3fnuz);
  CHECK(nearest.b.type == Element::e4m3);
  CHECK(nearest.b.scaling == refused.spec.gemm.scale_b);
}

TEST_CASE("block scales use the instruction only where it takes exactly them") {
  const auto in_instruction = [](std::string_view target, int block) {
    const Resolution resolution =
        quantised_gemm(fp8, formatted(R"("scale":{{"format":"ue8m0","block":{}}})", block), target);
    REQUIRE(resolution.impossible() == nullptr);
    return is_scaled(resolution.instruction().form);
  };
  CHECK(in_instruction("sm_120a", 32));
  CHECK(!in_instruction("sm_120a", 128));
  CHECK(!in_instruction("sm_89", 32));
}

TEST_CASE("gfx950's deep FP8 instructions have a tile for inputs without K contiguous") {
  for (const char* dtypes : {R"("a":"e4m3")", R"("a":"mxfp8")"})
    CHECK(quantised_gemm(dtypes, R"("layout":{"a":"col","b":"row"})", "gfx950").impossible() ==
          nullptr);
}

TEST_CASE("a stub has the packing of the targets that serve its spec, but hides no mistake") {
  const Resolution stub =
      quantised_gemm(R"("a":"bf16","b":"u4")", R"("unsupported":"stub")", "sm_75");
  CHECK(stub.spec.unsupported == Unsupported::stub);
  const ir::Module module = module_for(stub);
  CHECK(texts(present(module.launcher).others, &ir::Function::name) ==
        std::vector<std::string>{"packed_bytes", "pack"});
  CHECK(
      quantised_gemm(int4, scale_b(R"("block":96)", R"(,"unsupported":"stub")")).spec.unsupported ==
      Unsupported::error);
}

TEST_CASE("default names tell quantised gemms apart") {
  const std::vector<std::string> variants{
      R"("batched":false)",
      R"("scale":{"a":{"format":"f16","block":"row"}})",
      R"("scale":{"format":"f16","block":"row"})",
      R"("scale":{"b":{"format":"f32","block":"row"}})",
      scale_b(R"("block":"row")"),
      scale_b(R"("block":"tensor")"),
      scale_b(R"("block":128)"),
      scale_b(R"("block":[128,128])"),
      scale_b(R"("block":[128,"all"])"),
      scale_b(R"("block":128,"global":true)"),
      scale_b(R"("block":128,"zero_point":8)"),
      scale_b(R"("block":128,"zero_point":-8)"),
      scale_b(R"("block":128,"zero_point":true)"),
      scale_b(R"("block":128,"zero_point":true)", R"(,"weights":{"order":"awq"})"),
      scale_b(R"("block":128)", R"(,"weights":{"g_idx":true})")};
  std::set<std::string> names;
  for (const std::string& keys : variants) names.insert(quantised_gemm(int4, keys).spec.name);
  CHECK(names.size() == variants.size());
  CHECK(names.contains("gemm_f16_u4_f32_wf16g128_zero8"));
}

}  // namespace
}  // namespace mmagen::testing
