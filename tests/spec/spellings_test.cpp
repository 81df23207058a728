// What people paste gives the same as the clean spelling, or a message that names the choice.
#include <nlohmann/json.hpp>

#include "spec/names/target_names.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

using nlohmann::json;

const char* const clean =
    R"({"name":"k","target":"sm_80","shape":{"m":16,"n":8,"k":16},"dtypes":{"a":"f16"}})";

/// The clean spec with these members in place of its own.
std::string with(const std::string& members) {
  json spec = json::parse(clean);
  spec.update(json::parse(formatted("{{{}}}", members)));
  return spec.dump();
}

/// Each line is a name and then its other spellings, between bars.
void check_spellings(std::initializer_list<std::string_view> lines,
                     const std::function<std::string(const std::string&)>& meaning_of) {
  for (const std::string_view line : lines) {
    const std::vector<std::string> spellings = split(line, "|");
    for (const std::string& spelling : spellings) {
      INFO(spelling);
      CHECK(meaning_of(spelling) == spellings.front());
    }
  }
}

TEST_CASE("types read by the names of PyTorch, MLIR, NumPy, Triton and CUDA") {
  check_spellings(
      {"f16|half|FP16|float16|torch.float16|torch.half|np.float16",
       "f16|__half|cutlass::half_t|.f16| F16 ",
       "bf16|BFloat16|torch.bfloat16|__nv_bfloat16|jnp.bfloat16", "f32|float|fp32|Float32",
       "f64|double|fp64|numpy.float64", "tf32|TF32|tfloat32|TensorFloat-32|xf32",
       "s8|int8|i8|si8|int8_t|torch.int8", "u8|uint8|UINT8|ui8|uint8_t", "s4|int4|i4|int4b_t",
       "u4|uint4", "s32|int32|i32|int", "e4m3|fp8_e4m3|float8_e4m3fn|torch.float8_e4m3fn|f8E4M3FN",
       "e4m3|FP8-E4M3|__nv_fp8_e4m3|tl.float8e4nv",
       "e5m2|fp8_e5m2|float8_e5m2|torch.float8_e5m2|f8E5M2|tl.float8e5|cutlass::float_e5m2_t",
       "e4m3fnuz|fp8_e4m3fnuz|torch.float8_e4m3fnuz|f8E4M3FNUZ|__hip_fp8_e4m3_fnuz|tl.float8e4b8",
       "e5m2fnuz|float8_e5m2fnuz|f8E5M2FNUZ|tl.float8e5b16", "e3m2|f6E3M2FN|fp6_e3m2",
       "e2m3|float6_e2m3fn", "e2m1|f4E2M1FN|fp4|FP4_E2M1|torch.float4_e2m1fn_x2"},
      [](const std::string& type) -> std::string {
        return json::parse(
            as_read(with(formatted(R"("dtypes":{{"a":"{}"}})", type))))["dtypes"]["a"];
      });
  check_spellings({"ue8m0|e8m0|E8M0|f8E8M0FNU|torch.float8_e8m0fnu", "ue4m3|e4m3|float8_e4m3fn"},
                  [](const std::string& format) -> std::string {
                    return json::parse(as_read(with(formatted(
                        R"("scale":{{"format":"{}","block":32}})", format))))["scale"]["format"];
                  });
}

TEST_CASE("targets read as compilers, CMake and product pages name them") {
  check_spellings(
      {"sm_90a|sm90a|SM_90A|90a|9.0a|9.0a+PTX|compute_90a|90a-real",
       "sm_90a|H100|NVIDIA H100 80GB HBM3|GH200",
       "sm_90|SM90|SM 9.0|sm-90|90|9.0|9.0+PTX|90-virtual|9|90.0",
       "sm_80|80|8.0|A100|NVIDIA A100-SXM4-80GB|a100 pcie|NVIDIA Ampere A100|A100-80G",
       "sm_75|Tesla T4|RTX 2080 Ti|7.5",
       "sm_86|A10G|RTX A6000|rtx3060",
       "sm_87|Jetson AGX Orin",
       "sm_89|RTX 4090|NVIDIA GeForce RTX 4090|rtx-4070-ti-super|L40S",
       "sm_89|RTX 6000 Ada Generation|RTX A6000 Ada",
       "sm_100|10.0|10|100",
       "sm_100a|B200|10.0a|Blackwell B200|GB200 NVL72",
       "sm_103a|B300|Blackwell Ultra",
       "sm_110|sm_101|10.1",
       "sm_110a|sm_101a|Thor",
       "sm_120f|120f-real|12.0f",
       "sm_120a|RTX 5090|RTX PRO 6000 Blackwell Server Edition",
       "gfx942|GFX942|gfx942:sramecc+:xnack-|MI300X|AMD Instinct\u2122 MI300X VF|CDNA 3",
       "gfx90a|MI250X|gfx90a:xnack+",
       "gfx1100|Radeon RX 7900 XTX",
       "gfx1200|RX 9060 XT",
       "sm_75,sm_90a|Turing Hopper+PTX|T4 Hopper",
       "gfx1201|RDNA4|RDNA 4|AMD Radeon AI PRO R9700",
       "sm_80,sm_86,sm_90a|80;86-real;90a|8.0 8.6 9.0a|A100, RTX 3090 H100 SXM|80,\n86;;90a 80"},
      [](const std::string& text) { return join(texts(parse_targets(text), &Target::name), ","); });
}

TEST_CASE("targets read as nvidia-smi and rocminfo print them") {
  check_spellings(
      {"sm_70|Tesla V100-SXM2-32GB-LS|Tesla V100S-PCIE-32GB|Quadro GV100|NVIDIA TITAN V",
       "sm_75|Quadro RTX 6000|NVIDIA T4G|NVIDIA GeForce RTX 2070 with Max-Q Design",
       "sm_80|NVIDIA A100-SXM4-40GB MIG 1g.5gb|GRID A100D-40C|NVIDIA A800 40GB Active|NVIDIA A30",
       "sm_86|NVIDIA RTX A1000 6GB Laptop GPU|A3000 12GB|NVIDIA A10-24Q|NVIDIA GeForce RTX 2050",
       "sm_87|Orin (nvgpu)",
       "sm_89|NVIDIA RTX 4000 SFF Ada Generation|NVIDIA RTX 5880 Ada Generation|NVIDIA L2",
       "sm_90a|NVIDIA H20-3e|NVIDIA GH200 144G HBM3e|NVIDIA H200 NVL|NVIDIA H100-80C",
       "sm_90a|GPU 0: NVIDIA H100 PCIe (UUID: GPU-0a1b)\nGPU 1: NVIDIA H100 PCIe (UUID: GPU-2c3d)",
       "sm_103a|NVIDIA B300 SXM6 AC",
       ("sm_120a|NVIDIA GeForce RTX 5090 D v2|NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation "
        "Edition"),
       "sm_60|Tesla P100-PCIE-16GB",
       "gfx906|AMD Instinct MI50/MI60|AMD Radeon VII",
       "gfx90a|AMD Instinct MI250X/MI250|AMD Instinct MI250X / MI250",
       "gfx942|amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-|Marketing Name:   AMD Instinct MI308X",
       "gfx942|AMD Instinct MI300A Accelerator|  Name:   gfx942",
       "gfx9-4-generic|amdgcn-amd-amdhsa--gfx9-4-generic:sramecc+:xnack-",
       "gfx11-generic|GFX11_GENERIC",
       "gfx1100|AMD Radeon PRO W7900 Dual Slot",
       "gfx1103|AMD Radeon 780M Graphics",
       "gfx1151|AMD Radeon(TM) 8060S Graphics|AMD RYZEN AI MAX+ 395 w/ Radeon 8060S"},
      [](const std::string& text) { return join(texts(parse_targets(text), &Target::name), ","); });
}

TEST_CASE("a scale's block that covers a fixed size, or is -1, is all of it") {
  const auto block_of = [](const std::string& k, const std::string& block) {
    const std::string members = formatted(
        R"("op":"gemm","shape":["dynamic",3000,{}],"dtypes":{{"a":"f16","b":"s8"}},"scale":{{"b":{{"format":"f16","block":{}}}}})",
        k, block);
    return json::parse(as_read(with(members)))["scale"]["b"]["block"].dump();
  };
  for (const char* block : {"4096", "8192", "-1", "[1,-1]", "[1,4096]", R"("1x4096")"})
    CHECK(block_of("4096", block) == R"("row")");
  CHECK(block_of("576", "576") == R"("row")");
  CHECK(block_of(R"("dynamic")", "-1") == R"("row")");
  CHECK(block_of("4096", "[3000,4096]") == R"("tensor")");
  CHECK(block_of("4096", "[-1,128]") == R"(["all",128])");
  CHECK(block_of("128", "128") == "128");  // Its callers give the scales to pack alone.
}

TEST_CASE("another spelling gives the same generated text") {
  const std::string gemm = R"("op":"gemm",)";
  const std::string fp8 = gemm + R"("target":"sm_89","dtypes":{"a":"e4m3"},)";
  const std::string fp4 = R"("target":"sm_120a","shape":[16,8,64],)";
  const std::vector<std::pair<std::string, std::string>> pairs{
      {R"("name":" k ")", ""},
      {R"("target":80)", ""},
      {R"("target":8.0)", ""},
      {R"("target":["A100",80])", ""},
      {R"("shape":"m16n8k16")", ""},
      {R"("shape":"M16_N8_K16")", ""},
      {R"("shape":"16x8x16")", ""},
      {R"("shape":"16 \u00d7 8 \u00d7 16")", ""},
      {R"("shape":"[16, 8, 16]")", ""},
      {R"("shape":[16.0,"8"," 16.00"])", ""},
      {R"("shape":{"M":1.6e1,"N":8,"K":16})", ""},
      {R"("Layout":{"A":"row_major","B":"Column-Major","D":"RowMajor"})", ""},
      {R"("$schema":"x","description":"*/ #error")", ""},
      {fp4 + R"("dtypes":{"a":"NVFP4"})",
       fp4 + R"("dtypes":{"a":"e2m1"},"scale":{"format":"ue4m3","block":16})"},
      {fp4 + R"("dtypes":{"a":"mxfp4"})",
       fp4 + R"("dtypes":{"a":"e2m1"},"scale":{"format":"ue8m0","block":32})"},
      {R"("target":"sm_120a","shape":[16,8,32],"dtypes":{"a":"MXFP8"})",
       R"("target":"sm_120a","shape":[16,8,32],"dtypes":{"a":"e4m3"},"scale":{"format":"ue8m0","block":32})"},
      {fp8 + R"("fastAccumulate":"True")", fp8 + R"("fast_accumulate":true)"},
      {fp8 + R"("scale":{"format":"float","block":"128x128"})",
       fp8 + R"("scale":{"format":"f32","block":[128,128]})"},
      {gemm + R"("tuning":{"tile":"64x64x32"})", gemm + R"("tuning":{"tile":[64,64,32]})"},
      {gemm + R"("epilogue":{"activation":"gelu_pytorch_tanh"})",
       gemm + R"("epilogue":{"activation":"GELU-tanh"})"}};
  for (const auto& [typed, usual] : pairs) {
    INFO(typed);
    CHECK(source_of(with(typed)) == source_of(with(usual)));
  }
  const std::string from_windows =
      "\xEF\xBB\xBF// a note\r\n/* another */" + replace_all(clean, ",", ",\r\n\t") + "\r\n";
  CHECK(source_of(from_windows) == source_of(clean));
}

TEST_CASE("an ambiguous or unknown name gets a message that names the choice") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("target":"gfx942 gfx950","dtypes":{"a":"FP8"})", "e4m3fnuz on gfx942 and e4m3 on gfx950"},
      {R"("target":"gfx942 gfx950","dtypes":{"a":"bf8"})", "e5m2fnuz on gfx942 and e5m2 on gfx950"},
      {R"("dtypes":{"a":"torch.float8"})", "e4m3 on sm_80"},
      {R"("dtypes":{"a":"fp6"})", "name e3m2 or e2m3"},
      {R"("dtypes":{"a":"f8E4M3B11FNUZ"})", "expected one of"},
      {R"("target":"NVIDIA Blackwell")", "sm_100a (B200) or sm_120a"},
      {R"("target":"Ampere")", "sm_80 (A100) or sm_86"},
      {R"("target":[8,9])", "write 8.9"},
      {R"("target":"Ampere Hopper")", "sm_80 (A100) or sm_86"},
      {R"("target":"sm_12")", "sm_12 is not a GPU"},
      {R"("dtypes":{"a":"fp4_e5m2"})", "expected one of"},
      {R"("target":"8.0a")", "does not take; write sm_80"},
      {R"("target":"90f")", "write sm_90 or sm_90a"},
      {R"("target":"sm_80:xnack-")", "sm_80:xnack- is not a GPU"},
      {R"("target":"6.1 8.0")", "sm_61 has no matrix instructions"},
      {R"("target":"GTX 1080")", "sm_61 has no matrix instructions"},
      {R"("target":"gfx906")", R"(only a spec with "unsupported": "stub")"},
      {R"("target":"Arc B580")", "\"arc b580\" is no GPU that mmagen knows"},
      {R"("target":"RTX 6000")", "is no GPU that mmagen knows"},
      {R"("target":"AMD Radeon Graphics")", "the gfx name that rocminfo prints"},
      {R"("target":"107-real")", "cannot build for sm_107; code for sm_100f runs"},
      {R"("target":"sm_107a","unsupported":"stub")", "code for sm_100f runs"},
      {R"("target":"Rubin")", "code for sm_100f runs"},
      {R"("target":"sm_130")", "the PTX for sm_120 runs"},
      {R"("target":"gfx1170")", "cannot build for gfx1170; it has a WMMA of its own"},
      {R"("target":"gfx1154")", "gfx11-generic serves"},
      {R"("target":"gfx12-5-generic")", "gfx1250 and gfx1251"},
      {R"("target":"gfx940")", "the later ones are gfx942"},
      {R"("op":"gemm","scale":{"format":"f32","block":2048},"shape":[8,8,4096])",
       "covers no fixed size"},
      {R"("op":"gemm","scale":{"format":"f32","block":-2})", "or all, not -2"},
      {R"("op":"gemm","dtypes":{"a":"f16","bias":"bf16"})", "the bias has the type dtypes.c"},
      {R"("op":"gemm","epilogue":{"bias":"bf16"})", "its type is dtypes.c"},
      {R"("shape":"1 6x8x16")", "three sizes"},
      {R"("shape":[1,64])", "three sizes"},
      {R"("op":"gemm","shape":[-1,8,8])", R"(or "dynamic", not -1)"},
      {R"("layout":{"a":"T"})", "expected row or col"}};
  for (const auto& [members, expected] : cases) {
    const auto [status, message] = failure_of([&] { as_read(with(members)); });
    INFO(members << " gave " << message);
    CHECK(status == Exit::refused);
    CHECK(has(message, expected));
  }
}

}  // namespace
}  // namespace mmagen::testing
