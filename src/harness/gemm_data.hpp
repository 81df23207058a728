// A GEMM's operands on the host.
#pragma once

#include <map>

#include "harness/gemm_shape.hpp"
#include "plan/gemm.hpp"

namespace mmagen {

/// How matrices lie in a device's memory. It never breaks the alignment that the spec promises.
struct Spacing {
  bool rounded = true;  ///< Strides are rounded up to whole chunks before they are padded.
  int padding = 0;      ///< Steps added to each stride: chunks if `rounded`, else elements.
  int offset = 0;       ///< Elements, or bytes if they are narrower, before an aligned address.
};

/// In elements, between lines of this length.
std::int64_t stride_for(const Gemm& gemm, const Spacing& spacing, Element type,
                        std::int64_t length);

struct GemmData {
  /// NaN in every float type, so that reading padding or leaving a result unwritten shows.
  static constexpr std::uint8_t poison = 0xff;

  /// Every byte is poison. `shared` has the inputs that all batches share.
  GemmData(const Gemm& gemm, const GemmShape& its_shape, int its_batches,
           const Spacing& its_spacing, const std::vector<Role>& shared = {});

  /// In logical terms: scale_a is M x K blocks, and scale_b K blocks x N.
  [[nodiscard]] const Matrix& at(Role role, int batch) const {
    const std::vector<Matrix>& each = matrices.at(role);
    return each.at(each.size() == 1 ? 0 : static_cast<std::size_t>(batch));
  }

  GemmShape shape;
  int batches;
  Spacing spacing;
  std::map<Role, std::vector<Matrix>> matrices;  ///< One for each batch, or one for all.
  Matrix bias;
  double alpha = 1;
  double beta = 0;
};

}  // namespace mmagen
