// The generated tcgen05 code: its descriptors, its kernels on a host model, and that it compiles.
#include "emit/cpp/source.hpp"
#include "harness/verify/instruction_case.hpp"
#include "harness/verify/matrix.hpp"
#include "ir/contents.hpp"
#include "support/system/files.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

/// `keys` is a spec without its braces, target and family.
Resolution on_sm_100a(const std::string& name, const std::string& keys) {
  Resolution resolution = resolve_one(
      formatted(R"({{"name": "{}", "target": "sm_100a", "family": "tcgen05", {}}})", name, keys));
  INFO(keys);
  REQUIRE(resolution.impossible() == nullptr);
  return resolution;
}

std::string for_the_host(const std::vector<cpp::SpecModules>& specs, bool with_probes) {
  return replace_all(cpp::source_file(specs, with_probes), "#pragma unroll", "");
}

TEST_CASE("tcgen05 descriptors have the bits of the PTX ISA's tables") {
  struct Case {
    std::string keys;
    std::string call;
    std::uint64_t bits;
  };
  const std::string plain = "instruction_descriptor()";
  const std::string f16 = R"("shape": [128, 64, 16], "dtypes": {"a": "f16"})";
  // Instruction descriptors are written field by field, highest first.
  const std::vector<Case> cases{
      {R"("shape": [128, 256, 16], "dtypes": {"a": "bf16"})", plain,
       0b00'0'01000'0'100000'0'0'0'0'001'001'0'01'0'0'00},
      {R"("shape": [64, 8, 32], "dtypes": {"a": "f16", "d": "f16"}, "layout": {"a": "col"},
          "sparsity": {"pattern": "2:4", "selector": 1})",
       plain, 0b00'0'00100'0'000001'0'1'0'0'000'000'0'00'0'1'01},
      {R"("shape": [256, 32, 32], "dtypes": {"a": "s8", "b": "u8"}, "layout": {"b": "row"},
          "satfinite": true, "cta_group": 2)",
       plain, 0b00'0'10000'0'000100'1'0'0'0'000'001'0'10'1'0'00},
      {R"("shape": [32, 64, 8], "dtypes": {"a": "tf32"}, "weight_stationary": true)", plain,
       0b00'0'00010'0'001000'0'0'0'0'010'010'0'01'0'0'00},
      {R"("shape": [128, 8, 32], "dtypes": {"a": "e2m3", "b": "e2m1"})", plain,
       0b00'0'01000'0'000001'0'0'0'0'101'011'0'01'0'0'00},
      {R"("shape": [128, 16, 32], "dtypes": {"a": "e3m2", "b": "e5m2"},
          "scale": {"format": "ue8m0", "block": 32})",
       "instruction_descriptor<3, 1>()", 0b0'11'01'000'1'000010'0'0'0'0'001'100'0'01'0'0'00},
      {R"("shape": [256, 256, 64], "dtypes": {"a": "e2m1"}, "cta_group": 2,
          "scale": {"format": "ue4m3", "block": 16})",
       plain, 0b0'00'10'000'0'100000'0'0'0'0'0'01'001'0'00'0'0'00},
      {f16, "a_descriptor(0x12400)", 0x4000'4040'0001'1240},
      {f16 + R"(, "swizzle": "64")", "a_descriptor(0x400)", 0x8000'4020'0001'0040},
      {f16 + R"(, "swizzle": "32")", "b_descriptor(0x400)", 0xc000'4010'0001'0040},
      {f16 + R"(, "swizzle": "none")", "b_descriptor(0)", 0x0000'4008'0040'0000},
      {R"("shape": [128, 8, 8], "dtypes": {"a": "tf32"}, "layout": {"a": "col"})",
       "a_descriptor(0)", 0x2000'4020'0040'0000},
  };
  std::vector<cpp::SpecModules> specs;
  std::string calls;
  std::string expected;
  for (const Case& each : cases) {
    const std::string name = formatted("case{}", specs.size());
    specs.push_back({{module_for(on_sm_100a(name, each.keys))}});
    calls += formatted("printf(\"%llx\\n\", 0ull + {}::{});\n", name, each.call);
    expected += formatted("{:x}\n", each.bits);
  }
  CHECK(run_on_host(formatted("#include <stdio.h>\n{}int main() {{\n{}}}\n",
                              for_the_host(specs, /*with_probes=*/false), calls)) == expected);
}

void call_the_model(const ir::Block& block);

/// Makes each operation in PTX print as a call of the model's function of the same name.
void call_the_model(const ir::Value& value) {
  for (const ir::Value& operand : ir::operands_of(value)) call_the_model(operand);
  const auto* call = value.as<ir::Call>();
  if (call == nullptr) return;
  ir::Function& callee = *std::const_pointer_cast<ir::Function>(call->callee);
  call_the_model(callee.body);
  if (!callee.operation || !callee.operation->source.empty()) return;
  std::vector<std::string> arguments;
  if (const auto& instruction = callee.operation->instruction)
    arguments.push_back(formatted("\"{}\"", instruction->mnemonic));
  for (const ir::VariableRef& parameter : callee.parameters)
    arguments.push_back("$" + parameter->name);
  callee.operation->source = formatted("model::{}({})", callee.name, join(arguments, ", "));
}

void call_the_model(const ir::Block& block) {
  for (const ir::Statement& statement : block) {
    for (const ir::Value& value : ir::expressions_of(statement)) call_the_model(value);
    for (const ir::Block* inner : ir::blocks_of(statement)) call_the_model(*inner);
  }
}

/// Any form of `entry`'s mnemonic and types.
Entry varied(const Entry& entry, Random& random) {
  for (;;) {
    Entry other = entry;
    for_each_field(
        [&](Field field, auto&& value, const auto& choices) {
          if (!contains(entry.group->variations, field)) return;
          value = random.any_of(choices);
        },
        other.form, entry.row->choices);
    if (broken_rule(*entry.group, other.form) == nullptr) return other;
  }
}

/// For each row of the table that the target has, one form, drawn at random.
std::vector<Resolution> sample_of(const Target& target, Random& random) {
  std::vector<std::vector<Entry>> rows;
  for (const Entry& entry : listed(target)) {
    if (entry.form.family != Family::tcgen05) continue;
    if (rows.empty() || rows.back().front().row != entry.row) rows.emplace_back();
    rows.back().push_back(entry);
  }
  std::vector<Resolution> sample;
  for (const std::vector<Entry>& row : rows) {
    const auto pick = static_cast<std::size_t>(random.between(0, std::ssize(row) - 1));
    Resolution& resolution = sample.emplace_back(resolve(varied(row[pick], random)));
    resolution.spec.layout_d = random.between(0, 1) == 0 ? Order::row : Order::col;
  }
  return sample;
}

std::string_view as_text(std::span<const std::uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void check_on_the_model(const std::vector<Resolution>& sample, Random& random) {
  const ScratchFolder folder;
  std::vector<cpp::SpecModules> specs;
  std::string launches;
  std::string all_exact;
  for (const Resolution& resolution : sample) {
    const std::string& name = resolution.spec.name;
    ir::Module module = module_for(resolution);
    module.functions.clear();
    module.target = find_target("sm_100a");
    call_the_model(module.kernels.front()->body);
    specs.push_back({{module}});

    const InstructionCase data =
        make_case(resolution.instruction(), resolution.spec.layout_d, random);
    std::string buffers;
    std::vector<std::string> arguments;
    const auto add_buffer = [&](std::string_view variable, std::span<const std::uint8_t> bytes) {
      buffers += formatted("model::Buffer {}(\"{}\");\n", variable,
                           folder.write(formatted("{}.{}", name, variable), as_text(bytes)));
    };
    for (const auto& [role, bytes] : data.memory)
      add_buffer(arguments.emplace_back(name_of(role)), bytes);
    add_buffer("expected", data.expected.front().bytes());
    launches += formatted(
        "{{\n{0}model::launch({1}::cta_group, [&] {{ {1}::{1}_kernel({2}); }});\n"
        "printf(\"{1} %s\\n\", d.bytes == expected.bytes ? \"exact\" : \"WRONG\");\n}}\n",
        buffers, name, join(arguments, ", "));
    all_exact += name + " exact\n";
  }
  CHECK(run_on_host(formatted("{}{}int main() {{\n{}}}\n",
                              source_text("tests/kernels/tcgen05_model.inc"),
                              for_the_host(specs, /*with_probes=*/true), launches)) == all_exact);
}

TEST_CASE("tcgen05 kernels give the exact product on a model of the hardware") {
  Random random(1);
  std::vector<Resolution> sample;
  const std::vector<Resolution> rows = sample_of(*find_target("sm_100a"), random);
  for (std::size_t i = 0; i < rows.size(); i += 2) sample.push_back(rows[i]);
  std::ranges::copy_if(sample_of(*find_target("sm_103a"), random), std::back_inserter(sample),
                       [](const Resolution& each) {
                         return each.instruction().form.scale_block == 16 &&
                                each.instruction().form.k == 96;
                       });
  // The largest tiles leave no static shared memory for the barrier.
  sample.push_back(on_sm_100a("largest", R"("shape": [128, 256, 16], "dtypes": {"a": "f16"})"));
  REQUIRE(sample.size() == 25);
  check_on_the_model(sample, random);
}

TEST_CASE("a sample of tcgen05 forms compiles by both routes") {
  Random random(2);
  std::vector<Resolution> sample;
  for (const char* name : {"sm_100a", "sm_103a", "sm_100f"}) {
    if (!can_compile_for(*find_target(name), {8, 8})) return;
    std::ranges::copy_if(sample_of(*find_target(name), random), std::back_inserter(sample),
                         [&](const Resolution&) { return random.between(0, 3) == 0; });
  }
  REQUIRE(sample.size() >= 20);
  for (const Route route : all_values<Route>()) {
    const std::vector<MatrixResult> results = run_matrix(sample, {.route = route});
    for (std::size_t i = 0; i < sample.size(); ++i) {
      INFO(sample[i].spec.name << " via " << name_of(route) << ": " << results[i].message);
      CHECK(results[i].status == Exit::done);
    }
  }
}

}  // namespace
}  // namespace mmagen::testing
