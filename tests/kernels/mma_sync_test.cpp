// The kernels on mma.sync: each schedule of both pipelines, and the sets that serve a target's
// cards.
#include "host_device.hpp"
#include "ir/value.hpp"
#include "kernels/simulated_gemm.hpp"
#include "plan/gemm/cost.hpp"
#include "runtime/interpreter.hpp"

namespace mmagen::testing {
namespace {

Resolution aligned_gemm(std::string_view target, std::string_view keys,
                        std::string_view shape = R"("dynamic","dynamic","dynamic")") {
  return resolve_one(
      formatted(R"({{"name":"g","op":"gemm","target":"{}","alignment":16,"shape":[{}],{}}})",
                target, shape, keys));
}

/// Over several waves with a ragged last one, and with a K that ends inside a k-block.
void check_right(const Resolution& resolution, const GemmShape& shape) {
  const ir::Module module = module_for(resolution);
  sim::Simulator simulator(module, {.multiprocessors = 5});
  CHECK_NOTHROW(verify_gemm(resolution, module, {shape}, simulator));
}

TEST_CASE("mma.sync: each multistage schedule is right") {
  for (const auto& [target, keys] : std::vector<std::pair<const char*, const char*>>{
           {"sm_80",
            R"("dtypes":{"a":"bf16","d":"bf16"},"tuning":{"tile":[96,128,32],"split_k":3})"},
           {"sm_80", R"("dtypes":{"a":"bf16","d":"bf16"},
                "tuning":{"tile":[8,64,64],"stages":5,"split_k":4,"plan":{"transposed":true}})"},
           {"sm_80", R"("dtypes":{"a":"f16"},"layout":{"a":"col","b":"row","d":"col"},
                "tuning":{"tile":[64,64,32],"plan":{"transposed":false}})"},
           {"sm_80",
            R"("dtypes":{"a":"bf16","b":"u4","d":"bf16"},"tuning":{"tile":[48,128,64],"split_k":2},
                "scale":{"b":{"format":"bf16","block":[1,128],"zero_point":8}})"},
           {"sm_80", R"("dtypes":{"a":"s8","d":"s8"},"sparsity":{"pattern":"2:4","operand":"b"},
                "tuning":{"tile":[32,64,128],"split_k":2})"},
           {"sm_75", R"("dtypes":{"a":"f16","d":"f16"},"tuning":{"tile":[160,64,32],"split_k":2})"},
           {"sm_70", R"("dtypes":{"a":"f16","d":"f16"},"tuning":{"tile":[64,64,32]})"}}) {
    INFO(target << " " << keys);
    const Resolution resolution = aligned_gemm(target, keys);
    CHECK(std::get<GemmPlan>(resolution.outcome).kernels.front().specialised() == nullptr);
    check_right(resolution, {170, 136, 672});
  }
}

TEST_CASE("mma.sync: each kind of input is right on TMA's ring") {
  for (
      const auto& [target, keys] : std::vector<std::pair<const char*, const char*>>{
          {"sm_90", R"("dtypes":{"a":"bf16","d":"bf16"},"tuning":{"tile":[128,128,64]})"},
          {"sm_90",
           R"("dtypes":{"a":"f16"},"layout":{"a":"col","b":"row"},"tuning":{"tile":[256,80,32]})"},
          {"sm_90",
           R"("dtypes":{"a":"tf32"},"tuning":{"tile":[24,64,64],"split_k":3,"plan":{"transposed":true}})"},
          {"sm_120", R"("dtypes":{"a":"bf16","b":"u4","d":"bf16"},"tuning":{"tile":[40,128,128]},
                "scale":{"b":{"format":"bf16","block":[1,32],"zero_point":true}})"},
          {"sm_120",
           R"("dtypes":{"a":"f16"},"sparsity":{"pattern":"2:4","operand":"a"},"tuning":{"tile":[128,48,64]})"},
          {"sm_120", R"("dtypes":{"a":"e4m3","d":"bf16"},"tuning":{"tile":[128,64,128]},
                "scale":{"a":{"format":"f32","block":[1,128]},"b":{"format":"f32","block":[128,128]}})"},
          {"sm_120a", R"("dtypes":{"a":"e4m3","d":"bf16"},"tuning":{"tile":[128,96,64]},
                "scale":{"a":{"format":"ue8m0","block":[1,32]},"b":{"format":"ue8m0","block":[1,32]}})"},
          {"sm_121a", R"("dtypes":{"a":"e2m1","d":"bf16"},"tuning":{"tile":[64,96,256],"split_k":2},
                "scale":{"a":{"format":"ue4m3","block":[1,16]},"b":{"format":"ue4m3","block":[1,16]}})"}}) {
    INFO(target << " " << keys);
    const Resolution resolution = aligned_gemm(target, keys);
    const KernelPlan& kernel = std::get<GemmPlan>(resolution.outcome).kernels.front();
    CHECK(kernel.mainloop.ring_mma() != nullptr);
    CHECK(kernel.shared_bytes <= 99 * 1024);
    check_right(resolution, {272, 168, 672});
  }
}

TEST_CASE(
    "mma.sync: every kernel of a default set is right, also those that small sizes pass over") {
  constexpr const char* w4a8 = R"("dtypes":{"a":"s8","b":"u4"},"epilogue":{"activation":"swiglu"},
      "scale":{"a":{"format":"f32","block":"row"},"b":{"format":"f16","block":128}})";
  for (const auto& [target, keys] : std::vector<std::pair<const char*, const char*>>{
           {"sm_120a", R"("dtypes":{"a":"bf16","d":"bf16"},"epilogue":{"activation":"swiglu"})"},
           {"sm_120a", R"("dtypes":{"a":"bf16"},"sparsity":{"pattern":"2:4","operand":"b"})"},
           {"sm_80", R"("dtypes":{"a":"f16"},"sparsity":{"pattern":"2:4","operand":"b"})"},
           {"sm_75", R"("dtypes":{"a":"s8"})"},
           {"sm_75", w4a8}}) {
    const Resolution whole = aligned_gemm(target, keys);
    for (const KernelPlan& kernel : std::get<GemmPlan>(whole.outcome).kernels) {
      INFO(target << " " << keys << " " << kernel.description());
      Resolution one = whole;
      std::get<GemmPlan>(one.outcome).kernels = {kernel};
      check_right(one, {20, 48, 288});
    }
  }
}

TEST_CASE("mma.sync: tiles with few results or few threads are right") {
  for (const auto& [target, keys] : std::vector<std::pair<const char*, const char*>>{
           {"sm_75", R"("dtypes":{"a":"s8"},"tuning":{"tile":[24,32,256],"split_k":4})"},
           {"sm_75", R"("dtypes":{"a":"s8"},"tuning":{"tile":[8,32,64],"split_k":4})"},
           {"sm_75", R"("dtypes":{"a":"s8","d":"f16"},"epilogue":{"activation":"swiglu"},
                "scale":{"format":"f32","block":"row"},"tuning":{"tile":[8,32,64]})"}}) {
    INFO(keys);
    check_right(aligned_gemm(target, keys), {20, 32, 1024});
  }
  // One warp would copy a line of B at a time, and so from each half in turn.
  CHECK(aligned_gemm("sm_80", R"("dtypes":{"a":"f16"},"epilogue":{"activation":"swiglu"},
            "tuning":{"tile":[16,8,256]})")
            .impossible() != nullptr);
}

TEST_CASE("a fallback that no launch can reach does not clash with the kernel before it") {
  CHECK_NOTHROW(source_of(R"({"op":"gemm","target":"gfx1100","shape":["dynamic","dynamic",3200],
      "dtypes":{"a":"f16","b":"u4"},"scale":{"b":{"format":"f16","block":128}},
      "weights":{"g_idx":true},"tuning":{"tile":[64,64,64]}})"));
}

TEST_CASE("mma.sync: on sm_120, no TMA load names the cluster's shared memory") {
  const std::string source = source_of(spec_text("sm_120", "f16", "f16", ""));
  CHECK(has(source, "cp.async.bulk.tensor.2d.shared::cta.global"));
  CHECK_FALSE(has(source, "shared::cluster"));
}

/// A card that only notes which kernel is launched.
class ChoiceLog : public HostDevice {
 public:
  explicit ChoiceLog(const Card& card) : card_(card) {}

  int multiprocessors() override { return card_.multiprocessors; }
  void launch(const ir::Function& function, int /*grid*/,
              const std::vector<Argument>& /*arguments*/) override {
    name = function.name;
    shared_bytes = ir::evaluate(function.launch.shared_bytes);
  }
  std::string name;
  std::int64_t shared_bytes = 0;

 private:
  const Card& card_;
};

TEST_CASE("mma.sync: by each card's own data, the launcher picks well among its target's kernels") {
  constexpr std::int64_t side = 4096;
  for (const char* name : {"sm_75", "sm_80", "sm_86", "sm_89", "sm_120", "sm_121"}) {
    const Resolution resolution =
        aligned_gemm(name, R"("dtypes":{"a":"f16","d":"f16"})", R"("dynamic",4096,4096)");
    const std::vector<KernelPlan>& kernels = std::get<GemmPlan>(resolution.outcome).kernels;
    const ir::Module module = module_for(resolution);
    std::vector<const Card*> cards = further_cards_for(*find_target(name));
    cards.push_back(&card_for(*find_target(name)));
    for (const Card* card : cards) {
      for (const std::int64_t m : {1, 13, 70, 300, 900, 5000}) {
        INFO(name << " on the " << card->name << " at M = " << m);
        ChoiceLog log(*card);
        launch_gemm(module,
                    {{"m", m},
                     {"n", side},
                     {"k", side},
                     {"a", 256},
                     {"b", 256},
                     {"d", 256},
                     {"workspace", 256}},
                    log);
        const auto chosen = std::ranges::find_if(kernels, [&](const KernelPlan& plan) {
          const TileShape& tile = plan.schedule.tile;
          return has(log.name, formatted("_t{}x{}", tile.m, tile.n)) &&
                 plan.shared_bytes == log.shared_bytes;
        });
        REQUIRE(chosen != kernels.end());
        CHECK(chosen->shared_bytes <= card->shared_bytes);
        // No kernel can beat reading the weights, or the instruction's rate.
        const double reading = 2.0 * side * side / card->terabytes_per_second;
        const double multiplying =
            2.0 * static_cast<double>(m) * side * side / card->tera_ops.at(Element::f16);
        const double time =
            cost::Estimate(*chosen, cost::Rates(*chosen, *card), m, side, side).nanoseconds;
        // L2's rate is scaled by the memory's, so tiles that drift apart cost this card most.
        const double of_large = card->name == "DGX Spark" ? 2.6 : 2.5;
        CHECK(time < (m < 16 ? 1.4 : of_large) * 1e-3 * std::max(reading, multiplying));
      }
    }
  }
}

}  // namespace
}  // namespace mmagen::testing
