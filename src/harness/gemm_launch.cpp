#include "harness/gemm_launch.hpp"

#include "plan/hopper_gemm.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

std::int64_t stride_argument(const Matrix& matrix) {
  const bool packed =
      matrix.stride() == (matrix.order() == Order::row ? matrix.cols() : matrix.rows());
  return packed ? 0 : matrix.stride();
}

}  // namespace

Matrix aligned_matrix(Element type, std::int64_t rows, std::int64_t cols, Order order,
                      int padding) {
  const std::int64_t aligned = HopperGemmPlan::alignment * 8 / bits_of(type);
  return {type, rows, cols, order,
          round_up(order == Order::row ? cols : rows, aligned) + padding * aligned};
}

LauncherArguments gemm_arguments(const Placed& a, const Placed& b, const Placed& d) {
  LauncherArguments arguments{
      {"m", d.matrix.rows()}, {"n", d.matrix.cols()}, {"k", a.matrix.cols()}};
  for (const auto& [name, placed] : {std::pair{"a", &a}, {"b", &b}, {"d", &d}}) {
    arguments[name] = static_cast<std::int64_t>(placed->address);
    arguments[formatted("ld{}", name)] = stride_argument(placed->matrix);
  }
  return arguments;
}

void launch_gemm(const ir::Module& module, const LauncherArguments& arguments, Device& device) {
  const ir::Status status = run_launcher(present(module.launcher), arguments, device);
  if (status == ir::Status::ok) return;
  fail(status >= ir::Status::wrong_device ? Exit::environment : Exit::refused, "{} returned {}: {}",
       module.name, static_cast<int>(status), explanation(status));
}

void run_gemm(const ir::Module& module, const Matrix& a, const Matrix& b, Matrix& d,
              Device& device) {
  const Buffer a_memory(device, a.bytes());
  const Buffer b_memory(device, b.bytes());
  const Buffer d_memory(device, d.bytes());
  launch_gemm(
      module,
      gemm_arguments({a, a_memory.address()}, {b, b_memory.address()}, {d, d_memory.address()}),
      device);
  device.download(d.bytes(), d_memory.address());
}

}  // namespace mmagen
