// How a consumer multiplies the stages of one piece of work into its sums.
#pragma once

#include "kernels/gemm/head_start.hpp"
#include "kernels/gemm/register_inputs.hpp"

#include "kernels/gemm/stage_ring.hpp"
#include "kernels/gemm/work_list.hpp"

namespace mmagen::kernels {

struct WarpPlace {
  ir::Value warp;
  ir::Value first_strip;  ///< Its consumer's, in the tile.
  ir::Value rows;         ///< Which 16 rows of the tile are its own, in that strip.
};

class StageProduct {
 public:
  StageProduct(Scope& b, const HopperConstants& c, const StageRing& ring, const WarpPlace& warp);

  /// Whether the first product overwrites the sums, so that they need no clearing.
  [[nodiscard]] bool overwrites() const;
  /// An array of zeros for each strip.
  [[nodiscard]] std::vector<ir::Value> declare_sums() const;

  /// `each_step` adds work that hides behind the tensor cores'.
  void accumulate(const std::vector<ir::Value>& sums, const Work& work,
                  const ir::Builder::Body& each_step);

 private:
  struct Descriptors {
    ir::Value a;
    ir::Value b;
  };
  [[nodiscard]] ir::Value strip_offset(const ir::Value& strip) const;
  [[nodiscard]] Descriptors describe_ring() const;
  [[nodiscard]] Descriptors describe_stage() const;
  void issue(const ir::Value& sums, const Descriptors& stage, int strip, const ir::Value& slice,
             const ir::Value& accumulates) const;
  void multiply_in_place(const std::vector<ir::Value>& sums, const ir::Value& started);
  void multiply_and_promote(const std::vector<ir::Value>& sums, const ir::Value& part);
  void multiply_doubles(const std::vector<ir::Value>& sums) const;

  Scope& b_;
  const HopperConstants& c_;
  const HopperPlan& plan_;
  const StageRing& ring_;
  ir::Value a_bytes_ = c_.parts.constant("a_bytes", plan_.feeds[1].offset);
  ir::Value first_strip_;
  ir::Value rows_;
  RingPlace place_;
  ir::Value in_use_;  ///< The stage that the batch in flight reads.
  Descriptors first_stage_;

  std::optional<RegisterInputs> registers_;
  std::optional<HeadStart> head_start_;
};

}  // namespace mmagen::kernels
