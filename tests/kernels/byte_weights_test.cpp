// 4-bit weights under 8-bit activations, in the simulator.
#include "generate/artifact.hpp"
#include "kernels/simulated_gemm.hpp"

namespace mmagen::testing {
namespace {

constexpr std::string_view per_token = R"("a":{"format":"f32","block":"row"})";

/// Column n has the zero point n, if there are any. Each code meets it in each place of a word.
void check_every_difference(Simulated& product) {
  constexpr int size = 16;
  constexpr int k = 128;
  GemmData data = product.with_identity(size, k);
  Matrix& b = data.matrices.at(Role::b).front();
  const Scaling scaling = product.gemm.b.scaling.value_or(Scaling{});
  const int lowest = is_signed(b.type()) ? -8 : 0;
  for (int col = 0; col < size; ++col) {
    for (int row = 0; row < k; ++row)
      b.set_code(row, col, static_cast<std::uint64_t>(row / 8 + row * 5 + col) % size);
    if (product.gemm.b.scaling) data.matrices.at(Role::scale_b).front().set(0, col, 1);
    if (scaling.has_zero_array) data.zeros.front().set(0, col, lowest + col);
  }
  product.run(data);
  int wrong = 0;
  for (int i = 0; i < size * k; ++i) {
    const int zero = scaling.has_zero_array ? lowest + i % size : scaling.zero_point;
    wrong += data.at(Role::d, 0).at(i / size, i % size) != b.at(i / size, i % size) - zero ? 1 : 0;
  }
  CHECK(wrong == 0);
}

TEST_CASE("byte weights: no code is rounded, with any zero point") {
  for (const auto& [target, a] :
       {std::pair{"sm_89", "e4m3"}, {"sm_80", "s8"}, {"gfx942", "e4m3fnuz"}}) {
    for (const auto& [b, zero] : {std::pair{"s4", ""},
                                  {"u4", ""},
                                  {"e2m1", ""},
                                  {"u4", "8"},
                                  {"s4", "-3"},
                                  {"u4", "true"},
                                  {"s4", "true"}}) {
      INFO(a << " x " << b << " " << zero);
      const std::string scale =
          formatted(R"(,"scale":{{"b":{{"format":"f32","block":"row","zero_point":{}}}}})", zero);
      Simulated product(target, a, b, *zero == '\0' ? "" : scale);
      check_every_difference(product);
    }
  }
}

TEST_CASE("byte weights: they suit each layout of A, with scales of every width") {
  for (const auto& [target, a] : {std::pair{"sm_75", "s8"},
                                  {"sm_89", "e4m3"},
                                  {"gfx908", "s8"},
                                  {"gfx942", "e4m3fnuz"},
                                  {"gfx950", "e4m3"},
                                  {"gfx1100", "s8"},
                                  {"gfx1201", "e4m3"},
                                  {"gfx1250", "e4m3"}}) {
    for (const char* of_b : {R"("format":"bf16","block":256,"zero_point":8)",
                             R"("format":"f32","block":[2,64],"zero_point":true)",
                             R"("format":"ue8m0","block":128,"zero_point":true)"}) {
      INFO(target << " " << of_b);
      Simulated(target, a, "u4",
                formatted(R"(,"alignment":16,"scale":{{{},"b":{{{}}}}})", per_token, of_b))
          .verify({5, 21, 272});
    }
  }
}

TEST_CASE("byte weights: wgmma and tcgen05 promote them, in turns that overlap or not") {
  const std::string of_blocks = R"("a":{"format":"f32","block":64})";
  for (const auto& [target, tuning, arrays] :
       {std::tuple{"sm_90a", R"([16,64,512],"split_k":2)", 2},
        {"sm_90a", "[32,256,128]", 2},
        {"sm_90a", "[112,128,128]", 1},
        {"sm_100a", "[32,128,128]", 0},
        {"sm_100a", R"([16,128,256],"split_k":2)", 0}}) {
    for (const auto& [a, b, scale] :
         {std::tuple{"e4m3", "s4",
                     formatted(R"({},"b":{{"format":"f16","block":128}})", per_token)},
          {"e4m3", "mxfp4", std::string(per_token)},
          {"s8", "u4",
           formatted(R"({},"b":{{"format":"f32","block":128,"zero_point":true}})",
                     arrays == 1 ? per_token : of_blocks)}}) {
      INFO(target << tuning << a << b);
      Simulated product(
          target, a, b,
          formatted(
              R"(,"alignment":16,"weights":{{"packed":true}},"scale":{{{}}},"tuning":{{"tile":{}}})",
              scale, tuning));
      const MainloopPlan& loop =
          std::get<GemmPlan>(product.resolution.outcome).kernels.front().mainloop;
      CHECK((arrays == 0 ? loop.tcgen05() != nullptr
                         : std::get<WgmmaPlan>(loop.kind).partial_arrays == arrays));
      product.verify({21, 140, 656});
    }
  }
}

TEST_CASE("byte weights: B stays unpacked where instructions take it so") {
  const auto packs = [](std::string_view targets, std::string_view keys) {
    const std::string text = replace_all(spec_text("@", "e4m3", "mxfp4", keys), R"("@")", targets);
    std::string each;
    for (const Resolution& resolution : resolve_all(text)) {
      const char how = Gemm(resolution.spec).expands_weights() ? 'p' : 'u';
      each += resolution.impossible() != nullptr ? '-' : how;
    }
    return each;
  };
  CHECK(packs(R"("sm_90a")", "") == "p");
  CHECK(packs(R"(["sm_100a","sm_120a"])", "") == "uu");
  CHECK(packs(R"(["sm_90a","sm_120a"])", "") == "pp");
  CHECK(packs(R"(["sm_90a","sm_120a"])", R"(,"unsupported":"stub")") == "-u");
  CHECK(packs(R"("sm_120a")", R"(,"weights":{"packed":true})") == "p");
  CHECK(packs(R"("gfx950")", "") == "p");
  CHECK(packs(R"("gfx950")", R"(,"scale":{"a":{"format":"ue8m0","block":32}})") == "u");
  const Resolution refused =
      resolve_one(spec_text("sm_90a", "e4m3", "mxfp4", R"(,"weights":{"packed":false})"));
  REQUIRE(refused.impossible() != nullptr);
  CHECK(refused.impossible()->why.field == "weights.packed");
  CHECK(refused.impossible()->nearest.gemm.weights.packed == true);
}

TEST_CASE("byte weights: the widest tile for Hopper neither spills nor serialises") {
  if (!can_compile_for(*find_target("sm_90a"))) return;
  const Resolution widest =
      resolve_one(replace_all(source_text("specs/quantised/int4_fp8.json"), R"("op")",
                              R"("alignment":16,"tuning":{"tile":[192,128,128]},"op")"));
  check_none_is_slow(generate({widest}, ArtifactKind::cubin, Route::llvm).reports);
}

}  // namespace
}  // namespace mmagen::testing
