// A product's scales in the modes and layouts of cuBLASLt and hipBLASLt.
#pragma once

#include "gpu/peer_problem.hpp"
#include "gpu/peers/lt_api.hpp"

namespace mmagen {

/// Each has scales of f32, but for `vector_32`, which has MX's.
enum class ScaleMode : std::uint8_t {
  scalar = lt::MATMUL_MATRIX_SCALE_SCALAR_32F,
  vector_32 = lt::MATMUL_MATRIX_SCALE_VEC32_UE8M0,
  outer_vector = lt::MATMUL_MATRIX_SCALE_OUTER_VEC_32F,
  vector_128 = lt::MATMUL_MATRIX_SCALE_VEC128_32F,
  block_128 = lt::MATMUL_MATRIX_SCALE_BLK128x128_32F,
};

/// The coarsest modes that hold A's and B's scales exactly, if a library has them.
std::optional<std::array<ScaleMode, 2>> scale_modes_for(const GemmProblem& problem,
                                                        const std::vector<ScaleMode>& available);

/// One input's scales on the device, once for each copy of the problem.
class LtScales {
 public:
  LtScales(Device& device, const GemmProblem& problem, Role input, ScaleMode mode);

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
