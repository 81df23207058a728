// AMD's interleaved kernels: in the simulator, with planted faults, and as LLVM compiles them.
#include <map>

#include "catalog/features.hpp"
#include "generate/compile.hpp"
#include "harness/verify/gemm.hpp"
#include "sim/mutation.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

Resolution amd_gemm(std::string_view target, std::string_view keys) {
  return resolve_one(formatted(
      R"({{"name":"g","op":"gemm","target":"{}","shape":["dynamic","dynamic","dynamic"],{}}})",
      target, keys));
}

Resolution amd_tile(std::string_view target, std::string_view type, std::string_view tuning) {
  return amd_gemm(target, formatted(R"("dtypes":{{"a":"{}"}},"tuning":{{{}}})", type, tuning));
}

const GemmPlan& amd_plan(const Resolution& resolution) {
  return std::get<GemmPlan>(resolution.outcome);
}

/// The names of the functions through which the launched kernel reached LDS.
std::string simulate_amd(const Resolution& resolution, const ir::Module& module,
                         const GemmTrial& trial) {
  sim::Simulator simulator(module, {.jobs = 1, .multiprocessors = 8});
  verify_gemm(resolution, module, trial, simulator);
  std::string sites;
  for (const auto& [site, use] : simulator.bank_uses()) {
    INFO(site);
    if (has(site, "read_")) CHECK(use.conflicts == 0);
    sites += site + "\n";
  }
  return sites;
}

TEST_CASE("AMD gemm: each kernel of a default set is right at ragged sizes") {
  for (const auto& [target, keys] : std::vector<std::pair<const char*, const char*>>{
           {"gfx942", R"("dtypes":{"a":"bf16"})"},
           {"gfx950", R"("dtypes":{"a":"e4m3"})"},
           {"gfx950", R"("dtypes":{"a":"e2m1"},"scale":{"format":"ue8m0","block":32})"},
           {"gfx1201",
            R"("dtypes":{"a":"f16","b":"u4"},"scale":{"b":{"format":"f16","block":128}})"}}) {
    const Resolution whole = amd_gemm(target, keys);
    const std::vector<KernelPlan>& kernels = amd_plan(whole).kernels;
    CHECK(kernels.size() > 3);
    CHECK(std::ranges::any_of(kernels,
                              [](const KernelPlan& each) { return each.schedule.split.splits(); }));
    for (const KernelPlan& kernel : kernels) {
      Spec spec = whole.spec;
      spec.tuning = kernel.tuning();
      const Resolution one = resolve(spec, whole.target());
      INFO(target << " " << kernel.description());
      REQUIRE(amd_plan(one).description().front() == kernel.description());
      const GemmShape shape{19, 41, 4 * kernel.schedule.tile.k + 32};
      CHECK(has(simulate_amd(one, module_for(one), {shape}), "g_kernel > read_"));
    }
  }
}

TEST_CASE("AMD gemm: each chiplet's runs cover every tile once, with or without split tiles") {
  for (const char* split : {"1", "3"}) {
    const Resolution resolution =
        amd_tile("gfx942", "f16", formatted(R"("tile":[16,16,32],"split_k":{})", split));
    CHECK(amd_plan(resolution).kernels.front().schedule.chiplets == 8);
    for (const GemmShape shape : {GemmShape{16, 40, 96}, {48, 112, 96}, {270, 270, 96}})
      CHECK_NOTHROW(simulate_amd(resolution, module_for(resolution), {shape}));
  }
}

TEST_CASE("AMD gemm: what buffer loads cannot copy goes to the other kernel") {
  const Resolution resolution = amd_tile("gfx950", "bf16", R"("tile":[32,32,64])");
  const ir::Module module = module_for(resolution);
  const auto kernel_for = [&](const GemmTrial& trial) {
    return split(simulate_amd(resolution, module, trial), " ").front();
  };
  CHECK(kernel_for({{9, 9, 72}}) == "g_kernel");
  CHECK(kernel_for({{9, 9, 71}}) == "g_any_kernel");
  CHECK(kernel_for({.shape = {9, 9, 72}, .spacings = {{{.offset = 1}, {}}}}) == "g_any_kernel");
  // Rows of 4 MiB, and of a chunk less.
  constexpr int chunks = 1 << 18;
  CHECK(kernel_for({.shape = {2, 2, 8}, .spacings = {{{.padding = chunks - 1}, {}}}}) ==
        "g_any_kernel");
  CHECK(kernel_for({.shape = {2, 2, 8}, .spacings = {{{.padding = chunks - 2}, {}}}}) ==
        "g_kernel");
}

void check_amd_fault(const Resolution& resolution, const std::string& within,
                     const Mutation::Change& change, const std::string& pattern) {
  const ir::Module module = Mutation(within, change)(module_for(resolution));
  const auto [status, message] =
      failure_of([&] { simulate_amd(resolution, module, {{40, 40, 392}}); });
  INFO(amd_plan(resolution).description().front() << ", in " << within << ": " << message);
  CHECK(status == Exit::wrong_result);
  CHECK(find_match(message, pattern));
}

/// Changes only call `number` of a function's, counted from 0.
Mutation::Change on_one_call(const std::string& name, int number, const Mutation::Change& change) {
  return [=, seen = 0](const ir::Value& value) mutable {
    const auto* call = value.as<ir::Call>();
    return call != nullptr && call->callee->name == name && seen++ == number ? change(value)
                                                                             : value;
  };
}

TEST_CASE("AMD gemm: a wait for one load too few is a race") {
  // Equal rings of two and four stages, and rings of three and two.
  for (const char* tuning : {R"("tile":[64,64,64],"stages":2)", R"("tile":[64,64,64],"stages":4)",
                             R"("tile":[256,256,64])"}) {
    const Resolution resolution = amd_tile("gfx950", "bf16", tuning);
    const ir::Module module = module_for(resolution);
    CHECK_NOTHROW(simulate_amd(resolution, module, {{40, 40, 392}}));
    const int in_kernel =
        amd_plan(resolution).kernels.front().interleaved()->order.is_unrolled ? 5 : 3;
    for (int number = 0; number < in_kernel; ++number) {
      check_amd_fault(
          resolution, "g_kernel",
          on_one_call("wait_for_loads", number, add_to("wait_for_loads", 1)),
          number + 1 < in_kernel ? "read while the asynchronous copy" : "exits without waiting");
    }
  }
}

TEST_CASE("AMD gemm: each barrier of the loop is needed, and so is its wait for LDS") {
  const Resolution direct = amd_tile("gfx950", "bf16", R"("tile":[256,256,64])");
  const Resolution through_registers = amd_tile("gfx942", "bf16", R"("tile":[64,64,64])");
  for (const char* name : {"wait_for_lds", "barrier"}) {
    check_amd_fault(direct, "g_kernel", on_one_call(name, 1, drop(name)),
                    "shared-memory race|unwritten");
    for (int number = 0; number < 3; ++number)
      check_amd_fault(through_registers, "g_kernel", on_one_call(name, number, drop(name)),
                      "shared-memory race|unwritten");
  }
}

TEST_CASE("AMD gemm: a chunk outside the matrix must lie outside the buffer") {
  const Resolution resolution = amd_tile("gfx942", "bf16", R"("tile":[64,64,64])");
  check_amd_fault(resolution, "find_a_offsets", ignore_bound("left"), "out-of-bounds read");
  check_amd_fault(resolution, "next_a_buffer", ignore_bound("a_last"), "out-of-bounds read");
}

TEST_CASE("AMD gemm: the banks serve the published groups of lanes together") {
  // Lane 0 meets a second lane in a bank, and all the others are idle.
  const auto partners_of_lane_0 = [](const char* target) {
    std::vector<std::size_t> lanes;
    for (std::size_t lane = 1; lane < 64; ++lane) {
      std::vector<std::int64_t> addresses(64, -1);
      addresses[0] = 0;
      addresses[lane] = 256;
      if (bank_use(load_banks(*find_target(target)), addresses, 16).conflicts != 0)
        lanes.push_back(lane);
    }
    return join(texts(lanes), " ");
  };
  CHECK(partners_of_lane_0("gfx942") == "1 2 3 20 21 22 23");
  CHECK(partners_of_lane_0("gfx950") == "1 2 3 12 13 14 15 20 21 22 23 24 25 26 27");
  CHECK(partners_of_lane_0("gfx1201") == "1 2 3 4 5 6 7");
}

/// The instructions from a label to the branch back to it, for the first such loop with products.
std::vector<std::string> main_loop_of(const std::string& assembly) {
  std::vector<std::string> lines;
  std::map<std::string, std::ptrdiff_t> labels;
  for (const std::string& line : split(assembly, "\n")) {
    const std::vector<std::string> words = split(line, " \t:");
    if (line.starts_with(".LBB")) labels[words.front()] = std::ssize(lines);
    if (!line.starts_with("\t") || words.empty() || is_one_of(words.front().front(), {'.', ';'}))
      continue;
    lines.push_back(join(words, " "));
    if (!words.front().starts_with("s_cbranch") || !labels.contains(words.back())) continue;
    std::vector loop(lines.begin() + labels.at(words.back()), lines.end());
    if (has(join(loop, " "), "ma_f32_")) return loop;
  }
  return {};
}

TEST_CASE(
    "AMD gemm: the largest tiles' compiled loops hold little but products and memory "
    "instructions") {
  for (const auto& [target, type, tile] :
       std::vector<std::array<const char*, 3>>{{"gfx942", "bf16", "256,256,64"},
                                               {"gfx942", "e4m3fnuz", "256,256,128"},
                                               {"gfx950", "bf16", "256,256,64"},
                                               {"gfx950", "e4m3", "256,256,128"},
                                               {"gfx1201", "bf16", "128,256,64"}}) {
    if (!can_compile_for(*find_target(target))) return;
    const ir::Module module = module_for(amd_tile(target, type, formatted(R"("tile":[{}])", tile)));
    for (const Route route : all_values<Route>()) {
      const Compiled code = compile({module}, {.route = route, .binary = false});
      const std::vector<std::string> loop = main_loop_of(code.assembly);
      const auto count = [&](const std::string& pattern) {
        return std::ranges::count_if(
            loop, [&](const std::string& line) { return find_match(line, pattern).has_value(); });
      };
      INFO(target << " " << type << " by " << name_of(route) << "\n" << join(loop, "\n"));
      const auto products = count("^v_(mf|wm)ma");
      CHECK(products >= 64);
      CHECK(count("branch") == 1);
      CHECK(count("vmcnt\\(0\\)|loadcnt 0x0") == 0);
      CHECK(4 * (count("^v_") - products) <= products);
      CHECK(std::ssize(loop) < 4 * products);
      CHECK(code.reports.front().spill_bytes == 0);
    }
  }
}

TEST_CASE("AMD gemm: neither an epilogue that reads C nor many promotions spill") {
  for (
      const auto& [target, keys] : std::vector<std::pair<const char*, const char*>>{
          {"gfx1201",
           R"("dtypes":{"a":"e4m3"},"scale":{"format":"f32","block":32},"tuning":{"tile":[32,64,256]})"},
          {"gfx942", R"("dtypes":{"a":"s8"},"epilogue":{"alpha":true,"beta":true})"},
          {"gfx950", R"("dtypes":{"a":"bf16","d":"bf16"},"tuning":{"tile":[256,128,32]},
                         "epilogue":{"alpha":true,"beta":true,"bias":true,"activation":"gelu"})"}}) {
    const Resolution whole = amd_gemm(target, keys);
    Spec largest = whole.spec;
    largest.tuning = amd_plan(whole).kernels.front().tuning();
    const ir::Module module = module_for(resolve(largest, whole.target()));
    INFO(target << " " << keys);
    CHECK(compile({module}, {.binary = false}).reports.front().spill_bytes == 0);
  }
}

}  // namespace
}  // namespace mmagen::testing
