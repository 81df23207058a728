// Every lane of a warp must run a product together, whatever branches its caller has around it.
#include "emit/linking.hpp"
#include "generate/artifact.hpp"
#include "toolchain/external.hpp"

namespace mmagen::testing {
namespace {

using Rows = std::vector<Resolution>;
using Values = std::map<std::string, std::string>;

// In each caller only some lanes use the result, which invites LLVM to sink the product. In the
// second the same lanes also branch before it, which invites LLVM to copy it into both arms.
constexpr auto first_conditions = names("never", "some");

constexpr std::string_view llvm_caller = R"(
define $convention void @$caller(ptr noalias %in, ptr noalias %out, i32 %shared) convergent $gpu {
  %lane = call i32 @$lane_intrinsic()
  %some = icmp ult i32 %lane, 4
  %never = icmp ne i32 0, 0
  %tile = inttoptr i32 %shared to ptr addrspace(3)
  %slots = alloca [512 x i32], addrspace($stack)
  %d = $cast ptr addrspace($stack) %slots to ptr
  %input = getelementptr i32, ptr %d, i32 256
  %own = getelementptr [64 x i32], ptr %in, i32 %lane
  %words = load volatile <4 x i32>, ptr %own
  store [512 x i32] zeroinitializer, ptr %d
  store <4 x i32> %words, ptr %input
  br i1 %$first, label %before, label %product
before:
  store volatile i32 0, ptr %out
  br label %product
product:
  call void @$callee($arguments)
  br i1 %some, label %after, label %end
after:
  %result = load i32, ptr %d
  store volatile i32 %result, ptr %out
  br label %end
end:
  ret void
}
)";

constexpr std::string_view mlir_caller = R"(
  llvm.func @$caller(%out: !llvm.ptr, %some: i1, $parameters) attributes {convergent $gpu} {
    %never = llvm.mlir.constant(false) : i1
    llvm.cond_br %$first, ^before, ^product
  ^before:
    llvm.store volatile %out, %out : !llvm.ptr, !llvm.ptr
    llvm.br ^product
  ^product:
    %d = llvm.call @$callee($arguments) : ($types) -> $result
    llvm.cond_br %some, ^after, ^end
  ^after:
    llvm.store volatile %d, %out : $result, !llvm.ptr
    llvm.br ^end
  ^end:
    llvm.return
  }
)";

std::string caller_name(const std::string& name, std::string_view first) {
  return formatted("user_{}_{}_", first, name);
}

std::string both_callers(std::string_view pattern, const Resolution& row, Values values) {
  std::string text;
  for (const std::string_view first : first_conditions) {
    values["caller"] = caller_name(row.spec.name, first);
    values["first"] = first;
    text += substitute(pattern, values);
  }
  return text;
}

std::string llvm_callers(const Resolution& row) {
  std::string types = "ptr";
  std::string arguments = "ptr %d";
  for (const Role role : all_values<Role>()) {
    const Operand* operand = row.instruction().operand(role);
    if (operand == nullptr || role == Role::d) continue;
    const bool is_tile = operand->place == Place::shared;
    types += is_tile ? ", ptr addrspace(3)" : ", ptr";
    arguments += is_tile ? ", ptr addrspace(3) %tile" : ", ptr %input";
  }
  Values values{{"convention", "ptx_kernel"},
                {"gpu", ""},
                {"lane_intrinsic", "llvm.nvvm.read.ptx.sreg.tid.x"},
                {"stack", "0"},
                {"cast", "bitcast"}};
  if (row.target().vendor() == Vendor::amd) {
    values = {{"convention", "amdgpu_kernel"},
              {"gpu", formatted(R"("target-cpu"="{}" "target-features"="+wavefrontsize{}")",
                                row.target(), row.instruction().form.wave)},
              {"lane_intrinsic", "llvm.amdgcn.workitem.id.x"},
              {"stack", "5"},
              {"cast", "addrspacecast"}};
  }
  values.insert({{"callee", row.spec.name + "_mma"}, {"arguments", arguments}});
  return formatted("declare void @{}_mma({}) convergent\n", row.spec.name, types) +
         both_callers(llvm_caller, row, values);
}

std::string mlir_callers(const Resolution& row, const std::string& generated) {
  const auto head = present(find_match(
      generated, formatted("@{}\\(([^)]*)\\) -> ([^\n]*)\n *attributes \\{{convergent([^}}]*)",
                           row.spec.name)));
  std::vector<std::string> arguments;
  std::vector<std::string> types;
  for (const std::string& word : split(head[1], " \n,:"))
    (word.starts_with('%') ? arguments : types).push_back(word);
  return both_callers(mlir_caller, row,
                      {{"callee", row.spec.name},
                       {"parameters", head[1]},
                       {"arguments", join(arguments, ", ")},
                       {"types", join(types, ", ")},
                       {"result", head[2]},
                       {"gpu", head[3]}});
}

std::string with_llvm_callers(const Rows& rows, const std::string& generated) {
  const std::string target = present(find_match(generated, "target datalayout[^\n]*\n[^\n]*\n"))[0];
  return linked_assembly(generated, target + join(texts(rows, llvm_callers), ""));
}

std::string with_mlir_callers(const Rows& rows, const std::string& generated) {
  std::string text = generated.substr(0, generated.rfind('}'));
  for (const Resolution& row : rows) text += mlir_callers(row, generated);
  text = through("mlir-opt", {"--inline", "--canonicalize", "--convert-nvvm-to-llvm"}, text + "}");
  return optimised_assembly(through("mlir-translate", {"--mlir-to-llvmir"}, text), generated);
}

/// A letter for each product and each branch on a lane's condition in the function, in order.
std::string outline_of(const std::string& assembly, const std::string& function) {
  const std::size_t label = assembly.find(formatted("\n{}:", function));
  const std::size_t start = label != std::string::npos ? label : assembly.find(function + "(");
  REQUIRE(start != std::string::npos);
  const std::size_t end = assembly.find("-- End function", start);
  std::string outline;
  for (const std::string& line : split(assembly.substr(start, end - start), "\n")) {
    if (find_match(line, "mma\\.s|wmma\\.mma|mma_async|v_s?mfma|v_s?wmma")) outline += 'P';
    if (find_match(line, "^\t@.*bra|s_and_saveexec|v_cmpx")) outline += 'b';
  }
  return outline;
}

/// The callers in which the product is not the only one, or not between the branches.
std::vector<std::string> broken_callers(const Rows& rows, const std::string& assembly) {
  std::vector<std::string> broken;
  for (const Resolution& row : rows) {
    for (const std::string_view first : first_conditions) {
      const std::string outline = outline_of(assembly, caller_name(row.spec.name, first));
      if (outline != (first == "never" ? "Pb" : "bPb"))
        broken.push_back(formatted("{}: {}", row.instruction().mnemonic, outline));
    }
  }
  return broken;
}

void check_rows(std::size_t of_each_group) {
  if (!have_llvm_tools()) return;
  for (const char* target :
       {"sm_75", "sm_90a", "sm_120a", "gfx950", "gfx1100", "gfx1200", "gfx1250"}) {
    INFO(target);
    const Rows rows = rows_of_each_group(*find_target(target), of_each_group);
    const std::string llvm = with_llvm_callers(rows, generate(rows, ArtifactKind::llvm).content);
    for (const std::string& each : broken_callers(rows, llvm)) FAIL_CHECK("LLVM IR, " << each);
    const std::string mlir = with_mlir_callers(rows, generate(rows, ArtifactKind::mlir).content);
    for (const std::string& each : broken_callers(rows, mlir)) FAIL_CHECK("MLIR, " << each);
  }
}

TEST_CASE("convergence: a product stays between its caller's branches, in LLVM IR and in MLIR") {
  check_rows(1);
}

// Hidden, since it takes minutes: `mmagen_tests [convergence-sweep]`.
TEST_CASE("convergence sweep: eight rows of every group", "[.convergence-sweep]") { check_rows(8); }

Rows f16_product() {
  return resolve_all(
      R"({"name": "t", "target": "sm_80", "shape": [16, 8, 16], "dtypes": {"a": "f16"}})");
}

TEST_CASE("convergence: those callers do break a product that is not convergent") {
  if (!have_llvm_tools()) return;
  const Rows rows = f16_product();
  const std::string llvm =
      replace_all(generate(rows, ArtifactKind::llvm).content, "convergent", "nounwind");
  CHECK_FALSE(broken_callers(rows, with_llvm_callers(rows, llvm)).empty());
  std::vector<std::string> lines = split(generate(rows, ArtifactKind::mlir).content, "\n");
  std::erase_if(lines, [](const std::string& line) { return has(line, "side"); });
  const std::string mlir = replace_all(join(lines, "\n"), "%held", "%a0");
  CHECK_FALSE(broken_callers(rows, with_mlir_callers(rows, mlir)).empty());
}

TEST_CASE("convergence: a tile's product stays between a load and a store with bounds") {
  if (!have_llvm_tools()) return;
  const Rows tile = resolve_all(R"({"name": "t", "op": "tile", "target": "sm_80",
                                    "shape": [16, 8, 16], "dtypes": {"a": "bf16"}})");
  const std::string ptx = linked_assembly(generate(tile, ArtifactKind::llvm).content, R"(
    declare void @t_load_a_frag_bounded(ptr, ptr, i64, i32, i32, i32) convergent
    declare void @t_mma(ptr, ptr, ptr, ptr) convergent
    declare void @t_store_c_frag_bounded(ptr, ptr, i64, i32, i32, i32) convergent
    define ptx_kernel void @three_rows(ptr %x, ptr %y) convergent {
      %inputs = alloca [4 x i32]
      %sums = alloca [4 x float]
      store [4 x float] zeroinitializer, ptr %sums
      call void @t_load_a_frag_bounded(ptr %inputs, ptr %x, i64 64, i32 3, i32 16, i32 0)
      call void @t_mma(ptr %sums, ptr %inputs, ptr %inputs, ptr %sums)
      call void @t_store_c_frag_bounded(ptr %sums, ptr %y, i64 64, i32 3, i32 8, i32 0)
      ret void
    })");
  CHECK(find_match(outline_of(ptx, "three_rows"), "^b+Pb+$"));
}

TEST_CASE("convergence: a header's product stays between its caller's branches") {
  constexpr std::string_view kernel = R"(
    extern "C" __attribute__((global)) void user(const t::a_frag* a, const t::b_frag* b,
                                             const int* some, volatile float* out) {
      const bool acts = some[LANE] != 0;
      if (acts) for (int i = 0; i < 16; ++i) out[i] = 0;
      t::c_frag d{};
      t::mma(d, a[LANE], b[LANE], d SCALES);
      if (acts) for (int i = 0; i < 16; ++i) out[i] = d.regs[0];
    })";
  for (const char* spec :
       {R"("target": "sm_80", "shape": [16, 8, 16], "dtypes": {"a": "f16"})",
        R"("target": "gfx942", "shape": [16, 16, 16], "dtypes": {"a": "f16"})",
        R"("target": "gfx1100", "shape": [16, 16, 16], "dtypes": {"a": "f16"})",
        R"("target": "gfx950", "shape": [16, 16, 128], "dtypes": {"a": "mxfp4"})"}) {
    INFO(spec);
    const std::string json = formatted(R"({{"name": "t", {}}})", spec);
    const Resolution row = resolve_one(json);
    const Form& form = row.instruction().form;
    if (!can_compile_for(row.target())) continue;
    const bool amd = row.target().vendor() == Vendor::amd;
    const std::string source =
        formatted("{}#define LANE {}\n#define SCALES {}\n{}", source_of(json),
                  amd ? "__builtin_amdgcn_workitem_id_x()" : "threadIdx.x",
                  is_scaled(form) ? ", {{a->regs[0]}}, {{b->regs[0]}}" : "", kernel);
    CHECK(outline_of(amd ? compile_hip(source, row.target(), form.wave)
                         : compile_cuda(source, row.target(), {}),
                     "user") == "bPb");
  }
}

TEST_CASE("convergence: each function that reaches a warp-wide operation is marked") {
  constexpr std::string_view warp_wide =
      "call [^\n]*(\\.sync|nvvm\\.w?mma|amdgcn\\.(s?mfma|s?wmma|ds\\.|permlane|readfirstlane))";
  for (const char* spec : {
           R"("op": "tile", "target": "sm_80", "shape": [16, 16, 16])",
           R"("op": "tile", "target": "gfx942", "shape": [16, 16, 16])",
           R"("op": "tile", "target": "gfx1100", "shape": [16, 16, 16])",
           R"("target": "sm_80", "family": "wmma", "shape": [16, 16, 16])",
           R"("target": "sm_90a", "shape": [64, 8, 16])",
           R"("target": "sm_100a", "shape": [128, 16, 16])",
       }) {
    const std::string json = formatted(R"({{{}, "dtypes": {{"a": "f16"}}}})", spec);
    const std::string ir = generate(resolve_all(json), ArtifactKind::llvm).content;
    int found = 0;
    for (std::size_t at = ir.find("\ndefine "); at != std::string::npos;
         at = ir.find("\ndefine ", at + 1)) {
      const std::string function = ir.substr(at, ir.find("\n}\n", at) - at);
      if (!find_match(function, warp_wide)) continue;
      ++found;
      const std::string group = present(find_match(function, "(#[0-9]+) \\{\n"))[1];
      INFO(json << function.substr(0, 100));
      CHECK(find_match(ir, formatted("attributes {} = [^\n]*convergent", group)));
    }
    CHECK(found >= 2);
  }
}

}  // namespace
}  // namespace mmagen::testing
