// The peer that `bench` compares with, loaded at run time.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gpu/driver.hpp"
#include "numeric/matrix.hpp"
#include "runtime/device.hpp"

namespace mmagen {

/// How a batch of matrices lies in memory, one right after the other.
struct MatrixLayout {
  Element type{};
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Order order = Order::row;
  std::int64_t ld = 0;

  [[nodiscard]] std::int64_t lines() const { return order == Order::row ? rows : cols; }
  [[nodiscard]] std::int64_t length() const { return order == Order::row ? cols : rows; }
  [[nodiscard]] std::int64_t stride() const { return lines() * ld; }
  [[nodiscard]] std::int64_t index(std::int64_t batch, std::int64_t row, std::int64_t col) const {
    return batch * stride() + (order == Order::row ? row * ld + col : col * ld + row);
  }
};

/// D = activation(A B + C + bias), with the terms that are switched on.
struct GemmProblem {
  enum class Activation : std::uint8_t { none, relu, gelu_tanh };

  MatrixLayout a, b, c, d;
  int batches = 1;
  Element accumulator{};
  bool fast_accumulate = false;
  bool adds_c = false;
  DeviceAddress bias = 0;  ///< One of C's type for each column, unless 0.
  Activation activation = Activation::none;
};

struct GemmBuffers {
  DeviceAddress a = 0;
  DeviceAddress b = 0;
  DeviceAddress c = 0;
  DeviceAddress d = 0;
};

struct Contestant {
  std::string name;
  std::function<void(const GemmBuffers&)> launch;
};

class Cublas {
 public:
  Cublas(Device& device, cuda::Handle stream);

  /// The algorithms that cuBLASLt's heuristics rank first, and cublasGemmEx where it has the
  /// epilogue. Any may still fail when it is launched. They must not outlive this object.
  [[nodiscard]] std::vector<Contestant> contestants(const GemmProblem& problem) const;

 private:
  [[nodiscard]] Contestant classic(const GemmProblem& problem) const;
  [[nodiscard]] std::vector<Contestant> heuristics(const GemmProblem& problem) const;

  SharedLibrary lt_library_;
  SharedLibrary library_;
  cuda::Handle stream_;
  Buffer workspace_;
  cuda::Owned lt_handle_;
  cuda::Owned handle_;
};

}  // namespace mmagen
