// `mmagen run`, as scripts see it.
#include <cmath>

#include "cli/run_command.hpp"

namespace mmagen::testing {
namespace {

double a_value(int block, int row, int k) { return (block + 2 * row + 3 * k) % 5 - 2; }
double b_value(int block, int k, int col) { return (block + k * col + k) % 3 - 1; }
double sparse_a(int block, int row, int k) {
  return (k + row + k / 4) % 4 < 2 ? a_value(block, row, k) : 0;
}
double scale_value(int /*block*/, int row, int col) { return 1 << (row + 2 * col) % 3; }
double zero(int /*block*/, int /*row*/, int /*col*/) { return 0; }

/// Zeros, with `value` at [3, 5].
Formula one_value(double value) {
  return [value](int, int row, int col) { return row == 3 && col == 5 ? value : 0; };
}

Formula product(const Formula& a, const Formula& b, int depth, const Formula& c = zero) {
  return [=](int block, int row, int col) {
    double sum = c(block, row, col);
    for (int k = 0; k < depth; ++k) sum += a(block, row, k) * b(block, k, col);
    return sum;
  };
}

std::string spec_of(std::string_view target, std::string_view shape, std::string_view type,
                    std::string_view more = "") {
  return formatted(R"({{"target":"{}","shape":{},"dtypes":{{"a":"{}"}}{}}})", target, shape, type,
                   more);
}
std::string small(std::string_view type, std::string_view more = "") {
  return spec_of("sm_90a", "[16,8,16]", type, more);
}
std::string mxfp4() {
  return spec_of("sm_120a", "[16,8,64]", "e2m1", R"(,"scale":{"format":"ue8m0","block":32})");
}
std::string gemm() {
  return spec_of("sm_90a", R"({"m":"dynamic","n":21,"k":"dynamic"})", "bf16", R"(,"op":"gemm")");
}

TEST_CASE("run multiplies with C, blocks, sparsity and scales") {
  RunCommand(small("s8", R"(,"layout":{"d":"col"})"))
      .array("a", 16, 16, a_value)
      .array("b", 16, 8, b_value)
      .array("c", 16, 8, scale_value)
      .gives({16, 8}, product(a_value, b_value, 16, scale_value));
  RunCommand(spec_of("gfx942", "[4,4,4]", "f16"))
      .array("a", 4, 4, a_value, 16)
      .array("b", 4, 4, b_value, 16)
      .gives({16, 4, 4}, product(a_value, b_value, 4));
  RunCommand(spec_of("sm_100a", "[128,16,32]", "bf16", R"(,"sparsity":"2:4")"))
      .array("a", 128, 32, sparse_a)
      .array("b", 32, 16, b_value)
      .gives({128, 16}, product(sparse_a, b_value, 32));
  const auto scaled_a = [](int, int row, int k) {
    return a_value(0, row, k) * scale_value(0, row, k / 32);
  };
  const auto scaled_b = [](int, int k, int col) {
    return b_value(0, k, col) * scale_value(0, k / 32, col);
  };
  RunCommand(mxfp4())
      .array("a", 16, 64, a_value)
      .array("b", 64, 8, b_value)
      .array("scale-a", 16, 2, scale_value)
      .array("scale-b", 2, 8, scale_value)
      .gives({16, 8}, product(scaled_a, scaled_b, 64));
}

TEST_CASE("run takes a gemm's dynamic sizes from its files") {
  RunCommand(gemm())
      .array("a", 5, 67, a_value)
      .array("b", 67, 21, b_value)
      .gives({5, 21}, product(a_value, b_value, 67));
  RunCommand(gemm())
      .array("a", 5, 67, a_value)
      .array("b", 66, 21, b_value)
      .says(1, "(66, 21), but must be (67, 21)");
  RunCommand(gemm())
      .array("a", 5, 67, a_value)
      .array("b", 67, 20, b_value)
      .says(1, "(67, 20), but must be (67, 21)");
  RunCommand(gemm()).array("a", 0, 67, a_value).array("b", 67, 21, b_value).gives({0, 21}, a_value);
}

TEST_CASE("run gives a gemm its batches, epilogue, sparse input and scales") {
  const auto all = [](double value) -> Formula { return [=](int, int, int) { return value; }; };
  const auto spec = [](std::string_view keys) {
    return formatted(
        R"({{"op":"gemm","target":"sm_120a","shape":["dynamic","dynamic","dynamic"],{}}})", keys);
  };
  const std::string fused =
      spec(R"("dtypes":{"a":"f16"},"batched":true,"epilogue":{"alpha":true,"beta":true})");
  const Formula shared_b = [](int, int row, int col) { return b_value(0, row, col); };
  const Formula plain = product(a_value, shared_b, 7);
  RunCommand(fused)
      .array("a", 5, 7, a_value, 3)
      .array("b", 7, 9, shared_b)
      .array("c", 5, 9, all(4))
      .with("--alpha", "2")
      .with("--beta", "-0.5")
      .gives({3, 5, 9},
             [&](int batch, int row, int col) { return 2 * plain(batch, row, col) - 2; });
  RunCommand(fused)
      .array("a", 5, 7, a_value, 3)
      .array("b", 7, 9, b_value, 2)
      .says(1, "must be (3, 7, 9)");
  RunCommand(fused)
      .array("a", 5, 7, a_value)
      .array("b", 7, 9, b_value)
      .with("--beta", "1")
      .says(2, "needs --c");
  RunCommand(gemm())
      .array("a", 5, 7, a_value)
      .array("b", 7, 21, b_value)
      .with("--alpha", "1")
      .says(2, "does not apply");
  RunCommand(spec(R"("dtypes":{"a":"f16"},"epilogue":{"bias":true})"))
      .array("a", 5, 7, a_value)
      .array("b", 7, 9, b_value)
      .says(2, "needs --bias");
  RunCommand(spec(R"("dtypes":{"a":"f16"},"sparsity":{"pattern":"2:4","operand":"b"})"))
      .array("a", 5, 7, a_value)
      .array("b", 7, 9, all(1))
      .says(1, "column 0, rows 0 to 3: too many non-zeros");
  RunCommand(spec(R"("dtypes":{"a":"mxfp4"},"scale":{"layout":"swizzled_128x4"})"))
      .array("a", 5, 40, all(1))
      .array("b", 40, 9, all(3))
      .array("scale-a", 5, 2, [](int, int row, int block) { return (block + 1) << row; })
      .array("scale-b", 2, 9, all(0.5))
      .gives({5, 9}, [](int, int row, int) { return 1.5 * (32 + 8 * 2) * (1 << row); });
}

std::string quantised(std::string_view keys) {
  return formatted(R"({{"op":"gemm","target":"sm_80","shape":["dynamic","dynamic","dynamic"],{}}})",
                   keys);
}
double weight_code(int /*block*/, int k, int col) { return (5 * k + 3 * col + k / 7) % 16; }
double zero_point(int /*block*/, int group, int col) { return 1 + (4 * group + col) % 15; }

TEST_CASE("run lays logical weights out in each order, with their zero points and g_idx") {
  const Formula group_of = [](int, int, int k) { return k * 7 % 72 / 32; };
  const Formula weight = [&](int, int k, int col) {
    const auto group = static_cast<int>(group_of(0, 0, k));
    return (weight_code(0, k, col) - zero_point(0, group, col)) * scale_value(0, group, col) / 4;
  };
  const auto spec = [](std::string_view order) {
    return quantised(
        formatted(R"("dtypes":{{"a":"f16","b":"u4"}},"weights":{{"order":"{}","g_idx":true}},
        "scale":{{"b":{{"format":"f16","block":32,"zero_point":true,"global":true}}}})",
                  order));
  };
  const auto fill = [](RunCommand&& command) -> RunCommand& {
    return command.array("a", 3, 72, a_value)
        .array("b", 72, 16, weight_code)
        .array("scale-b", 3, 16, scale_value);
  };
  for (const char* order : {"plain", "gptq", "gptq_v2", "awq"}) {
    fill(RunCommand(spec(order)))
        .array("zero-b", 3, 16, zero_point)
        .list("g-idx", 72, group_of)
        .with("--global-scale-b", "0.25")
        .gives({3, 16}, product(a_value, weight, 72));
  }
  fill(RunCommand(spec("plain"))).list("g-idx", 72, group_of).says(2, "needs --zero-b");
  fill(RunCommand(spec("plain")))
      .array("zero-b", 3, 16, zero_point)
      .list("g-idx", 72, zero)
      .says(1, "[32] is 0, but that group has room for 32 of K");
  fill(RunCommand(spec("plain")))
      .array("zero-b", 3, 16, [](int, int, int) { return 16; })
      .list("g-idx", 72, group_of)
      .says(1, "u4 holds the integers from 0 to 15");
}

TEST_CASE("run refuses weights that packing cannot take") {
  RunCommand(quantised(R"("dtypes":{"a":"f16","b":"e4m3"})"))
      .array("a", 5, 7, a_value)
      .array("b", 7, 9, one_value(std::nan("")))
      .says(1, "packing cannot take the data");
}

TEST_CASE("run takes scales of rows and tensors without their axes of 1") {
  const std::string spec = quantised(R"("dtypes":{"a":"s8","d":"f32"},"scale":{
      "a":{"format":"f32","block":"row","global":true},"b":{"format":"bf16","block":"tensor"}})");
  const auto only = [](double value) { return [=](int, int, int) { return value; }; };
  RunCommand(spec)
      .array("a", 5, 7, a_value)
      .array("b", 7, 9, b_value)
      .list("scale-a", 5, scale_value)
      .list("scale-b", 1, only(3))
      .list("global-scale-a", 1, only(0.5))
      .gives({5, 9}, [](int, int row, int col) {
        return 1.5 * scale_value(0, 0, row) * product(a_value, b_value, 7)(0, row, col);
      });
  RunCommand(spec).with("--global-scale-b", "2").says(2, "has no scale.b.global");
}

TEST_CASE("run rounds its inputs, and warns of one past the range") {
  const auto tie = one_value(1 + 0x3p-11);
  RunCommand(small("f16"))
      .array("a", 16, 16, tie)
      .array("b", 16, 8, b_value)
      .gives({16, 8}, product(one_value(1 + 0x1p-9), b_value, 16));
  RunCommand(small("f16"))
      .array("a", 16, 16, one_value(1e6))
      .array("b", 16, 8, b_value)
      .says(0, "[3, 5] is 1000000, which is past the range of f16");
}

TEST_CASE("run leaves the rounding of tf32 to a gemm's kernel") {
  // As a caller's f32 this is a tie, which goes down to even. Rounded at once it would go up.
  RunCommand(R"({"op":"gemm","target":"sm_80","shape":[16,8,16],"dtypes":{"a":"tf32"}})")
      .array("a", 16, 16, one_value(1 + 0x1p-11 + 0x1p-40))
      .array("b", 16, 8, b_value)
      .gives({16, 8}, product(one_value(1), b_value, 16));
}

TEST_CASE("run refuses an input with the place that is wrong") {
  for (const double value : {128.0, -129.0, 0.5, std::nan("")}) {
    RunCommand(small("s8"))
        .array("a", 16, 16, a_value)
        .array("b", 16, 8, one_value(value))
        .says(1, formatted("b: [3, 5] is {}, but s8 holds the integers from -128 to 127", value));
  }
  RunCommand(small("f16"))
      .array("a", 16, 16, a_value)
      .array("b", 8, 16, b_value)
      .says(1, "must be (16, 8), which is K x N; transpose it");
  const auto three = [](int, int row, int k) { return row == 3 && k > 8 ? 1 : 0; };
  RunCommand(small("f16", R"(,"sparsity":"2:4")"))
      .array("a", 16, 16, three)
      .array("b", 16, 8, b_value)
      .says(1, "a: row 3, columns 8 to 11");
  RunCommand(mxfp4())
      .array("a", 16, 64, a_value)
      .array("b", 64, 8, b_value)
      .array("scale-a", 16, 2, a_value)
      .array("scale-b", 2, 8, scale_value)
      .says(1, "[0, 0] is -2, but ue8m0 has no negative numbers");
}

TEST_CASE("run refuses a missing flag, one that does not apply, and an output over an input") {
  RunCommand(mxfp4()).with("--a", "a").with("--b", "b").says(2, "needs --scale-a");
  RunCommand(small("f16"))
      .with("--a", "a")
      .with("--b", "b")
      .with("--scale-b", "s")
      .says(2, "--scale-b does not apply");
  RunCommand(small("f16")).with("--via", "llvm").says(2, "--via applies only with --on gpu");
  RunCommand(small("f16")).with("--a", "-").with("--b", "-").says(2, "only one input");
  RunCommand same(small("f16"));
  same.array("a", 16, 16, a_value)
      .array("b", 16, 8, b_value)
      .with("-o", same.path("./b"))
      .says(2, "is the input of --b");
}

TEST_CASE("run says which matrix of a gemm is transposed") {
  const std::string spec = R"({"op": "gemm", "target": "sm_80", "batched": true,
    "shape": ["dynamic", "dynamic", "dynamic"], "dtypes": {"a": "f16"}})";
  RunCommand(spec)
      .array("a", 8, 32, zero)
      .array("b", 24, 32, zero)
      .says(1, "must be (32, 24), which is K x N; transpose it");
  RunCommand(spec)
      .array("a", 32, 8, zero)
      .array("b", 32, 24, zero)
      .says(1, "must be (8, 32), which is M x K; transpose it");
  RunCommand(spec)
      .array("a", 8, 32, zero, 2)
      .array("b", 24, 32, zero, 2)
      .says(1, "must be (2, 32, 24), which is batch x K x N; transpose it");
}

TEST_CASE("run takes a formula's inputs, and saves its further outputs") {
  const auto gated = [](RunCommand& command, int n = 12) -> RunCommand& {
    return command.array("a", 5, 8, a_value).array("b", 8, n, b_value).with("--input", "s=3");
  };
  const std::string spec = R"({"op": "gemm", "target": "sm_80", "shape": [5, "dynamic", 8],
    "dtypes": {"a": "f16"}, "epilogue": {"pairs": "halves", "formula": "gate * s - up + x",
    "inputs": {"s": {"per": "launch"}, "x": {"per": "element"}},
    "outputs": {"pre": {"formula": "up"}}}})";
  const ScratchFolder folder;
  Matrix x(Element::f32, 5, 6);
  x.set(3, 5, 100);
  const std::string input = "x=" + folder.write("x.npy", npy_of({x}));
  const Formula acc = product(a_value, b_value, 8);
  RunCommand right(spec);
  gated(right).with("--input", input).with("--save", "pre=" + folder.path("pre.npy"));
  right.gives({5, 6}, [&](int, int row, int col) {
    return 3 * acc(0, row, col) - acc(0, row, 6 + col) + x.at(row, col);
  });
  CHECK(NpyArray(folder.read("pre.npy")).at(ArrayShape{4, 1}) == acc(0, 4, 7));
  for (const auto& [flag, value, n, status, message] :
       {std::tuple{"--save", std::string("pre=p"), 12, 2, "needs --input x=FILE"},
        {"--input", "y=1", 12, 2, "the epilogue has only s and x"},
        {"--input", "x", 12, 2, "takes NAME=FILE"},
        {"--input", "s=4", 12, 2, "given twice"},
        {"--input", input, 14, 1, "must be (5, 7)"},
        {"--input", input, 13, 1, "must be a multiple of 2"}}) {
    RunCommand wrong(spec);
    gated(wrong, n).with(flag, value).says(status, message);
  }
  RunCommand overwriting(spec);
  gated(overwriting)
      .with("--input", input)
      .with("--save", "pre=" + folder.path("x.npy"))
      .says(2, "would be overwritten");
}

TEST_CASE("run gives a quantised D as the values of its codes, and saves its scales") {
  RunCommand command(R"({"op": "gemm", "target": "sm_80", "shape": [2, 32, 1],
    "dtypes": {"a": "f16", "d": "nvfp4"}, "scale": {"d": {"global": true}}})");
  command.array("a", 2, 1, [](int, int row, int) { return 4 * row; })
      .array("b", 1, 32,
             [](int, int, int col) { return (col % 2 == 0 ? 6 : -1.5) * (col < 16 ? 1 : 3); })
      .with("--global-scale-d", "0.5")
      .with("--scale-d", command.path("scales"))
      .gives({2, 32}, [](int, int row, int col) { return row * (col % 2 == 0 ? 6 : -1.5); });
  const NpyArray scales = read_npy(command.path("scales"));
  REQUIRE(scales.shape() == ArrayShape{2, 2});
  CHECK(scales.at(ArrayShape{0, 1}) == 1);
  CHECK(scales.at(ArrayShape{1, 1}) == 24);
}

TEST_CASE("run holds a number to the rules of a file, and D's global scale to its own") {
  for (const auto& [input, global, status, message] :
       {std::tuple{"-128", "1", 0, ""},
        {"300", "1", 1, "--input s: it is 300, but s8 holds the integers from -128 to 127"},
        {"1.5", "1", 1, "it is 1.5, but s8 holds"},
        {"nan", "1", 1, "it is nan, but s8 holds"},
        {"1", "0", 1, "--global-scale-d: it is 0 in f32, but must be positive and finite"},
        {"1", "1e-60", 1, "it is 0 in f32"},
        {"1", "-1", 1, "must be positive"},
        {"1", "inf", 1, "must be positive"},
        {"1", "nan", 1, "must be positive"}}) {
    RunCommand(R"({"op": "gemm", "target": "sm_80", "shape": [2, 32, 1],
      "dtypes": {"a": "f16", "d": "nvfp4"}, "scale": {"d": {"global": true}},
      "epilogue": {"formula": "acc * s", "inputs": {"s": {"per": "launch", "dtype": "s8"}}}})")
        .array("a", 2, 1, a_value)
        .array("b", 1, 32, b_value)
        .with("--input", formatted("s={}", input))
        .with("--global-scale-d", global)
        .says(status, message);
  }
}

TEST_CASE("run names dtypes.c for a bias that a narrow D's type cannot hold") {
  RunCommand(R"({"op": "gemm", "target": "sm_80", "shape": [8, 8, 8],
    "dtypes": {"a": "bf16", "d": "e4m3"}, "epilogue": {"bias": true}})")
      .array("a", 8, 8, zero)
      .array("b", 8, 8, zero)
      .list("bias", 8, [](int, int, int) { return 1000; })
      .says(0, "its type is dtypes.c");
}

TEST_CASE("run multiplies tf32 on the GPUs that have only the f32 instruction") {
  for (const char* target : {"gfx90a", "gfx950", "gfx9-4-generic", "gfx1250"}) {
    INFO(target);
    const std::string spec = formatted(
        R"({{"op": "gemm", "target": "{}", "shape": ["dynamic", 8, 2], "dtypes": {{"a": "tf32"}}}})",
        target);
    RunCommand(spec)
        .array("a", 8, 2, a_value)
        .array("b", 2, 8, b_value)
        .gives({8, 8}, [](int, int row, int col) {
          return a_value(0, row, 0) * b_value(0, 0, col) + a_value(0, row, 1) * b_value(0, 1, col);
        });
  }
}

}  // namespace
}  // namespace mmagen::testing
