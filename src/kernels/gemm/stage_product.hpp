// How a consumer multiplies the stages of one piece of work into its sums.
#pragma once

#include "kernels/gemm/stage_ring.hpp"
#include "kernels/gemm/work_list.hpp"

namespace mmagen::kernels {

class StageProduct {
 public:
  /// `first_strip` is the consumer's in the tile.
  StageProduct(Scope& b, const HopperConstants& c, const StageRing& ring, ir::Value first_strip)
      : b_(b),
        c_(c),
        plan_(c.plan),
        ring_(ring),
        first_strip_(std::move(first_strip)),
        place_(StageRing::start(b)),
        in_use_(overwrites() ? b.variable("stage_in_use", place_.stage) : ir::Value()),
        first_stage_(plan_.mma.form.family == Family::wgmma ? describe_ring() : Descriptors()) {}

  /// Whether the first product overwrites the sums, so that they need no clearing.
  [[nodiscard]] bool overwrites() const;
  /// An array of zeros for each strip.
  [[nodiscard]] std::vector<ir::Value> declare_sums() const;

  /// `each_step` adds work that hides behind the tensor cores'.
  void accumulate(const std::vector<ir::Value>& sums, const Work& work,
                  const ir::Builder::Body& each_step) const;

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
  void multiply_in_place(const std::vector<ir::Value>& sums, const ir::Value& started) const;
  void multiply_and_promote(const std::vector<ir::Value>& sums, const ir::Value& part) const;
  void multiply_doubles(const std::vector<ir::Value>& sums) const;

  Scope& b_;
  const HopperConstants& c_;
  const HopperPlan& plan_;
  const StageRing& ring_;
  ir::Value first_strip_;
  RingPlace place_;
  ir::Value in_use_;  ///< The stage that the batch in flight reads.
  Descriptors first_stage_;
};

}  // namespace mmagen::kernels
