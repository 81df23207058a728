// Grouped gemms. The drawn ones of other tests have groups too.
#include "generate/artifact.hpp"
#include "harness/verify/gemm.hpp"
#include "sim/mutation.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

constexpr std::string_view bf16 = R"("dtypes":{"a":"bf16","d":"bf16"})";
constexpr std::string_view routed = R"("grouped":"rows","gather":true,"scatter":true)";

Resolution grouped(std::string_view target, std::string_view types, std::string_view keys) {
  return resolve_one(formatted(
      R"({{"name":"g","op":"gemm","target":"{}","shape":["dynamic","dynamic","dynamic"],{},{}}})",
      target, types, keys));
}

void verify(const Resolution& resolution, const ir::Module& module, const GemmShape& shape,
            int groups) {
  sim::Simulator simulator(module, {.jobs = 1, .multiprocessors = 4});
  verify_gemm(resolution, module, {.shape = shape, .groups = groups}, simulator);
}

void check(const Resolution& resolution, const GemmShape& shape, int groups = 5) {
  INFO(resolution.target().name << " " << to_text(shape));
  REQUIRE(resolution.impossible() == nullptr);
  CHECK_NOTHROW(verify(resolution, module_for(resolution), shape, groups));
}

TEST_CASE("groups: wrong sizes have the stated results") {
  const auto ranges = [](Grouping kind, std::vector<std::int32_t> sizes) {
    const std::vector<GroupRange> all = Routing{kind, std::move(sizes)}.ranges({10, 1, 10});
    return join(
        texts(all, [](const GroupRange& each) { return formatted("{}-{}", each.begin, each.end); }),
        " ");
  };
  CHECK(ranges(Grouping::rows, {-3, 6, 4, 99, 8}) == "0-0 0-6 6-6 6-8 8-8");
  CHECK(ranges(Grouping::k, {-3, 6, 4, 99, 8}) == "0-0 0-6 6-6 4-10 10-10");
  CHECK(ranges(Grouping::masked, {-3, 6, 99}) == "0-0 0-6 0-10");
}

TEST_CASE("groups: each kind is right in each pipeline") {
  for (const char* target : {"sm_75", "sm_80", "sm_90a", "sm_100a", "gfx942", "gfx1201"}) {
    for (const std::string_view kind :
         {routed, std::string_view(R"("grouped":"masked")"),
          std::string_view(R"("grouped":"k","layout":{"a":"col","b":"row"})")})
      check(grouped(target, R"("dtypes":{"a":"f16","d":"f16"},"epilogue":{"bias":true})", kind),
            {152, 40, 136}, 3);
  }
}

TEST_CASE("groups: the formats of experts stay on the fast kernels") {
  for (
      const char* types :
      {R"("dtypes":{"a":"e4m3","d":"bf16"},"scale":{"a":{"format":"f32","block":[1,128]},
           "b":{"format":"f32","block":[128,128]}})",
       R"("dtypes":{"a":"bf16","b":"mxfp4","d":"bf16"},"epilogue":{"bias":true,"activation":"swiglu"})",
       R"("dtypes":{"a":"bf16","b":"nvfp4","d":"bf16"},"scale":{"b":{"global":true}})",
       R"("dtypes":{"a":"s8","d":"bf16"},"scale":{"format":"f32","block":"row"})"}) {
    for (const char* target : {"sm_90a", "sm_100a"}) {
      const Resolution resolution = grouped(target, types, routed);
      check(resolution, {70, 48, 256}, 3);
      CHECK(std::get<GemmPlan>(resolution.outcome).kernels.front().specialised()->gather);
    }
  }
}

TEST_CASE("groups: there may be 1024") {
  for (const char* target : {"sm_90a", "gfx942"})
    check(grouped(target, bf16, R"("grouped":"rows")"), {40, 8, 8}, max_groups);
}

TEST_CASE("groups: an empty one reads none of its weights, and wrong counts are refused") {
  for (const char* target : {"sm_80", "sm_90a", "sm_100a", "gfx942"}) {
    const ir::Module module = module_for(grouped(target, bf16, R"("grouped":"rows")"));
    sim::Simulator simulator(module);
    constexpr std::int64_t side = 64;
    constexpr std::size_t matrix_bytes = 2 * side * side;
    const std::vector<std::uint8_t> zeros(3 * matrix_bytes);
    const Buffer a(simulator, zeros);
    const Buffer b(simulator, zeros);
    const Buffer d(simulator, zeros);
    simulator.forbid(b.address() + matrix_bytes, matrix_bytes);
    const auto launch = [&](std::vector<std::int32_t> ends, std::int64_t groups) {
      LauncherArguments arguments{{"m", side},
                                  {"n", side},
                                  {"k", side},
                                  {"a", a.argument()},
                                  {"b", b.argument()},
                                  {"d", d.argument()},
                                  {"stride_b", side * side}};
      const PlacedRouting routing(simulator, {Grouping::rows, std::move(ends)});
      routing.pass(arguments);
      arguments["groups"] = groups;
      return run_launcher(present(module.launcher), arguments, simulator);
    };
    INFO(target);
    CHECK(launch({9, 9, 50}, 3) == ir::Status::ok);
    CHECK(failure_of([&] { launch({9, 10, 50}, 3); }).first == Exit::wrong_result);
    CHECK(launch({9}, 0) == ir::Status::ok);
    CHECK(launch({9}, max_groups + 1) == ir::Status::wrong_size);
  }
}

TEST_CASE("groups: nor does an empty one sum its weights for A's zero points") {
  constexpr std::string_view types =
      R"("dtypes":{"a":"s8","d":"f32"},"scale":{"a":{"format":"f32","block":"row","zero_point":true}})";
  for (const auto& [target, kind] : {std::pair{"sm_90a", Grouping::rows},
                                     {"gfx942", Grouping::rows},
                                     {"sm_80", Grouping::masked}}) {
    INFO(target);
    const Resolution resolution = grouped(target, types, formatted(R"("grouped":"{}")", kind));
    check(resolution, {40, 24, 80});
    const ir::Module module = module_for(resolution);
    const ir::Launcher& launcher = present(module.launcher);
    sim::Simulator simulator(module);
    constexpr std::int64_t side = 32;
    constexpr std::size_t elements = side * side;
    const Buffer inputs(simulator, std::vector<std::uint8_t>(elements));
    const Buffer d(simulator, 3 * elements * 4);
    const auto launch = [&](std::vector<std::int32_t> sizes) {
      const Buffer b(simulator, std::vector<std::uint8_t>(3 * elements));
      for (const std::size_t group : {0U, 2U})
        simulator.forbid(b.address() + group * elements, elements);
      LauncherArguments arguments{{"m", side},
                                  {"n", side},
                                  {"k", side},
                                  {"b", b.argument()},
                                  {"d", d.argument()},
                                  {"stride_b", side * side},
                                  {"stride_d", side * side}};
      for (const char* name : {"a", "scale_a", "zero_a"}) arguments[name] = inputs.argument();
      const PlacedRouting routing(simulator, {kind, std::move(sizes)});
      routing.pass(arguments);
      const auto bytes =
          static_cast<std::size_t>(run_host(*launcher.workspace_bytes, arguments, {}, simulator));
      const Buffer workspace(simulator, std::vector<std::uint8_t>(bytes));
      arguments["workspace"] = workspace.argument();
      return run_launcher(launcher, arguments, simulator);
    };
    CHECK(launch({0, 9, kind == Grouping::rows ? 9 : 0}) == ir::Status::ok);
    CHECK(failure_of([&] { launch({0, 9, 10}); }).first == Exit::wrong_result);
  }
}

TEST_CASE("groups: the checks find a write past a group, and a missing wait") {
  const Resolution hopper = grouped(
      "sm_90a", bf16,
      formatted(
          R"({},"alignment":16,"tuning":{{"tile":[128,64,64],"stages":3,"plan":{{"cluster":1}}}})",
          routed));
  const Resolution pair = grouped(
      "sm_100a", bf16,
      formatted(
          R"({},"alignment":16,"tuning":{{"tile":[128,64,64],"stages":3,"plan":{{"cluster":2}}}})",
          routed));
  const auto finds = [&](const Resolution& resolution, const char* within,
                         const Mutation::Change& change, const char* pattern) {
    const ir::Module module = Mutation(within, change)(module_for(resolution));
    const auto [status, message] =
        failure_of([&] { verify(resolution, module, {200, 64, 320}, 5); });
    INFO(within << ": " << message);
    CHECK(status == Exit::wrong_result);
    CHECK(find_match(message, pattern));
  };
  finds(hopper, "store_subtile", ignore_bound("end"), "out-of-bounds|race|no group");
  finds(hopper, "gather_rows", drop("arrive_after_copies"), "deadlock");
  finds(hopper, "consume", drop("fence_async_shared"), "proxy fence");
  finds(hopper, "g_kernel", drop("sync_block"), "race|unwritten");
  finds(pair, "gather_rows", add_to("wait_for_copies", 1), "asynchronous copy");
  finds(pair, "gather_rows", drop("fence_async_shared"), "proxy fence");
}

TEST_CASE("groups: TMA stops at a group's end, and consumers learn of it from the producer") {
  constexpr std::string_view keys =
      R"("grouped":"rows","alignment":16,"tuning":{"tile":[128,64,64]})";
  for (const char* target : {"sm_90a", "sm_100a", "sm_120"}) {
    const Resolution resolution = grouped(target, bf16, keys);
    CHECK(plan_gemm(resolution.spec, resolution.target()).kernels.front().epilogue.stores_by_tma());
    for (const GemmShape shape : {GemmShape{300, 76, 136}, GemmShape{70, 72, 0}})
      check(resolution, shape);
    if (can_compile_for(resolution.target()))
      CHECK_NOTHROW(generate({resolution}, ArtifactKind::cubin, Route::source));
  }
  const Resolution hopper = grouped("sm_90a", bf16, keys);
  for (const auto& [within, change] :
       {std::pair{"store_subtile", ignore_bound("end")}, {"produce", drop("store_shared_b32")}}) {
    INFO(within);
    const ir::Module module = Mutation(within, change)(module_for(hopper));
    CHECK(failure_of([&] { verify(hopper, module, {300, 64, 136}, 5); }).first ==
          Exit::wrong_result);
  }
}

TEST_CASE("groups: the warps that gather the tallest tiles do not spill") {
  if (!can_compile_for(*find_target("sm_90a"))) return;
  constexpr std::string_view fp8 = R"("dtypes":{"a":"e4m3","d":"bf16"},"scale":{
      "a":{"format":"f32","block":[1,128]},"b":{"format":"f32","block":[128,128]}})";
  for (const auto& [types, tile] : {std::pair{bf16, "192,192,64"}, {fp8, "256,128,128"}}) {
    const Resolution resolution = grouped(
        "sm_90a", types,
        formatted(
            R"("grouped":"rows","gather":true,"alignment":16,"tuning":{{"tile":[{}],"plan":{{"cluster":1}}}})",
            tile));
    check_none_is_slow(generate({resolution}, ArtifactKind::cubin, Route::llvm).reports);
  }
}

TEST_CASE("groups: no kernel of the ready specs for bf16 spills") {
  if (!can_compile_for(*find_target("sm_90a"))) return;
  for (const char* name : {"experts_bf16", "experts_gate_up", "experts_down"}) {
    const Resolution resolution =
        resolve_one(source_text(formatted("specs/grouped/{}.json", name)));
    check_none_is_slow(generate({resolution}, ArtifactKind::cubin, Route::llvm).reports);
  }
}

TEST_CASE("groups: what cannot have them is refused, and its nearest spec passes") {
  for (const auto& [keys, field] :
       {std::pair{R"("gather":true)", "gather"},
        {R"("grouped":"masked","scatter":true)", "scatter"},
        {R"("grouped":"rows","batched":true)", "batched"},
        {R"("grouped":"rows","layout":{"a":"col"})", "layout.a"},
        {R"("grouped":"masked","layout":{"d":"col"})", "layout.d"},
        {R"("grouped":"rows","sparsity":{"pattern":"2:4","operand":"a"})", "sparsity.operand"},
        {R"("grouped":"k","sparsity":{"pattern":"2:4","operand":"b"})", "sparsity"},
        {R"("grouped":"rows","scale":{"a":{"format":"f32","block":[16,"all"]}})", "scale.a.block"},
        {R"("grouped":"rows","tuning":{"split_k":2})", "tuning.split_k"}}) {
    INFO(keys);
    const Resolution resolution = grouped("sm_90a", bf16, keys);
    REQUIRE(resolution.impossible() != nullptr);
    CHECK(resolution.impossible()->why.field == field);
    CHECK(resolve(resolution.impossible()->nearest, resolution.target()).impossible() == nullptr);
  }
}

}  // namespace
}  // namespace mmagen::testing
