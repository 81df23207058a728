// From matrices to a call of a GEMM's launcher.
#pragma once

#include "numeric/matrix.hpp"
#include "runtime/interpreter.hpp"

namespace mmagen {

/// With a stride that the launcher takes: the least, and then `padding` steps more.
Matrix aligned_matrix(Element type, std::int64_t rows, std::int64_t cols, Order order,
                      int padding = 0);

/// A matrix, and where a device has it.
struct Placed {
  const Matrix& matrix;
  DeviceAddress address;
};
LauncherArguments gemm_arguments(const Placed& a, const Placed& b, const Placed& d);

/// Runs the launcher, and refuses with its explanation if it returns an error.
void launch_gemm(const ir::Module& module, const LauncherArguments& arguments, Device& device);

/// D = A B, with the copies to and from the device.
void run_gemm(const ir::Module& module, const Matrix& a, const Matrix& b, Matrix& d,
              Device& device);

}  // namespace mmagen
