// What wgmma takes from a consumer's registers: the metadata of a sparse A, or narrow weights once
// they are expanded. The registers hold two batches, so one is filled while wgmma reads the other.
#pragma once

#include <optional>

#include "kernels/gemm/hopper_constants.hpp"
#include "kernels/gemm/weight_expander.hpp"

namespace mmagen::kernels {

class RegisterInputs {
 public:
  /// `rows` says which 16 rows of the tile are the warp's, in its first strip.
  RegisterInputs(Scope& b, const HopperConstants& c, const ir::Value& rows);

  /// Starts all of a step's loads, from the stage at this address. They queue behind wgmma's.
  void fetch(const ir::Value& stage);
  /// Makes the registers of the step's batch number `batch` from what was fetched.
  void fill(const ir::Value& batch) const;
  /// wgmma's operands for a slice of the step.
  [[nodiscard]] std::vector<ir::Value> of(int strip, const ir::Value& slice) const;

 private:
  /// A feed as one lane reads it: in each strip and each unit of K, a few words.
  struct Reader {
    const Feed& feed;
    int words = 0;
    ir::Value own;  ///< The offset of the lane's first bytes in a stage.
    ir::Value fetched;
  };

  void add_reader(std::string_view name, int words, const ir::Value& rows, const ir::Value& byte);
  void fetch(Reader& reader, const ir::Value& stage,
             const std::function<void(const Registers&, const ir::Value&)>& load) const;
  [[nodiscard]] Registers fetched(const Reader& reader, const ir::Value& strip,
                                  const ir::Value& slice) const;
  [[nodiscard]] ir::Value first_register(const ir::Value& strip, const ir::Value& slice) const;

  Scope& b_;
  const HopperPlan& plan_;
  std::optional<WeightExpander> expander_;
  ir::Value registers_;
  std::vector<Reader> readers_;
};

}  // namespace mmagen::kernels
