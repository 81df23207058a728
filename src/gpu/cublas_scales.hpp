// A product's scales in the modes and layouts of cuBLASLt.
#pragma once

#include "gpu/peer_problem.hpp"

namespace mmagen {

/// cublasLtMatmulMatrixScale_t. Each has scales of f32.
enum class ScaleMode : std::uint8_t { scalar = 0, outer_vector = 3, vector_128 = 4, block_128 = 5 };

/// The coarsest modes that hold A's and B's scales exactly, if cuBLASLt has any.
std::optional<std::array<ScaleMode, 2>> cublas_scale_modes(const GemmProblem& problem);

/// One input's scales on the device, once for each copy of the problem.
class CublasScales {
 public:
  CublasScales(Device& device, const GemmProblem& problem, Role input);

  [[nodiscard]] ScaleMode mode() const { return mode_; }
  [[nodiscard]] DeviceAddress address(std::size_t copy) const {
    return memory_->address() + copy * pitch_;
  }

 private:
  ScaleMode mode_;
  std::size_t pitch_ = 0;
  std::shared_ptr<Buffer> memory_;
};

}  // namespace mmagen
