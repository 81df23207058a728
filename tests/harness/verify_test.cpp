// The checks pass a right kernel and catch wrong ones. The kernels here are the tests' own.

#include "generate/compile.hpp"
#include "harness/verify/gemm.hpp"
#include "harness/verify/instruction.hpp"
#include "harness/verify/matrix.hpp"
#include "host_device.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

enum class Fault : std::uint8_t {
  none,
  one_element,
  unwritten,
  past_the_row,
  past_the_end,
  low_precision,
  reads_padding
};

double half_at(HostDevice& device, DeviceAddress base, std::int64_t index) {
  std::uint16_t code = 0;
  std::memcpy(&code, device.at(base + 2 * static_cast<DeviceAddress>(index)), sizeof code);
  return decode(Element::f16, code);
}

void put_float(HostDevice& device, DeviceAddress base, std::int64_t index, double value) {
  const auto rounded = static_cast<float>(value);
  std::memcpy(device.at(base + 4 * static_cast<DeviceAddress>(index)), &rounded, sizeof rounded);
}

void multiply(HostDevice& device, const std::vector<Argument>& arguments, Fault fault) {
  const auto& a = std::get<TensorMap>(arguments[0]);
  const auto& b = std::get<TensorMap>(arguments[1]);
  const auto& d = std::get<TensorMap>(arguments[2]);
  for (std::int64_t i = 0; i < a.rows * b.rows; ++i) {
    const std::int64_t row = i / b.rows;
    const std::int64_t col = i % b.rows;
    double sum = fault == Fault::one_element && i == 100 ? 1 : 0;
    for (std::int64_t k = 0; k < (fault == Fault::reads_padding ? a.stride : a.cols); ++k) {
      sum += half_at(device, a.matrix, row * a.stride + k) *
             half_at(device, b.matrix, col * b.stride + k);
      if (fault == Fault::low_precision) sum = decode(Element::f16, encode(Element::f16, sum));
    }
    if (fault != Fault::unwritten || i != 7) put_float(device, d.matrix, row * d.stride + col, sum);
  }
  if (fault == Fault::past_the_row) put_float(device, d.matrix, b.rows, 0);
  if (fault == Fault::past_the_end) put_float(device, d.matrix, a.rows * d.stride, 0);
}

std::pair<Exit, std::string> verify_with(Fault fault) {
  const Resolution gemm = resolve_one(
      R"({"op":"gemm","target":"sm_90a","shape":["dynamic","dynamic","dynamic"],"dtypes":{"a":"f16"},"alignment":16,
          "tuning":{"tile":[128,256,64]}})");
  HostDevice device;
  device.kernel = [&](int, const std::vector<Argument>& arguments) {
    multiply(device, arguments, fault);
  };
  return failure_of([&] { verify_gemm(gemm, module_for(gemm), {{19, 21, 45}}, device); });
}

TEST_CASE("verify passes a right GEMM and catches each kind of wrong one") {
  CHECK(verify_with(Fault::none).first == Exit::done);
  for (const auto& [fault, words] :
       {std::pair{Fault::one_element, "D[4][16] (lane 16, register 8) is"},
        {Fault::unwritten, "D[0][7] (lane 3, register 1) is"},
        {Fault::past_the_row, "between the rows"},
        {Fault::past_the_end, "outside D"},
        {Fault::low_precision, "should be"},
        {Fault::reads_padding, "nan"}}) {
    const auto [status, message] = verify_with(fault);
    INFO(message);
    CHECK(status == Exit::wrong_result);
    CHECK(has(message, words));
  }
}

TEST_CASE("verify names the lane and register of an instruction's wrong element") {
  const Resolution mma = resolve_one(source_text("specs/mma_f16.json"));
  const auto verify = [&](int wrong_index) {
    HostDevice device;
    device.kernel = [&](int, const std::vector<Argument>& arguments) {
      const auto address = [&](std::size_t i) {
        return static_cast<DeviceAddress>(std::get<std::int64_t>(arguments[i]));
      };
      for (int i = 0; i < 128; ++i) {
        float c = 0;
        std::memcpy(&c, device.at(address(2) + 4 * static_cast<DeviceAddress>(i)), sizeof c);
        double sum = i == wrong_index ? c + 1 : c;
        for (int k = 0; k < 16; ++k)
          sum += half_at(device, address(0), i / 8 * 16 + k) *
                 half_at(device, address(1), i % 8 * 16 + k);
        put_float(device, address(3), i, sum);
      }
    };
    return failure_of([&] { verify_instruction(mma, module_for(mma), device); }).second;
  };
  CHECK(verify(-1).empty());
  CHECK(has(verify(9 * 8 + 5), "D[9][5] (lane 6, register 3)"));
}

TEST_CASE("matrix blames only the rows that fail") {
  if (!can_compile_for(*find_target("sm_80"))) return;
  std::vector<Resolution> rows(3, resolve_one(source_text("specs/mma_f16.json")));
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i].spec.name += std::to_string(i);
  auto& unknown = std::get<Instruction>(rows[1].outcome);
  unknown.intrinsic.clear();
  unknown.mnemonic += ".nonsense";
  std::get<Instruction>(rows[2].outcome).mnemonic +=
      ".absent";  // The intrinsic prints the real one.
  const std::vector<MatrixResult> results = run_matrix(rows, {});
  CHECK(results[0].status == Exit::done);
  CHECK(has(results[1].message, ".nonsense"));
  CHECK(has(results[2].message, "the compiled kernel has no"));
}

}  // namespace
}  // namespace mmagen::testing
