// What wgmma takes from a consumer's registers: the metadata of a sparse A, or narrow weights once
// they are expanded. The registers hold two batches, so one is filled while wgmma reads the other.
// For tcgen05 they hold a k-block's weights, on their way to tensor memory.
#pragma once

#include <optional>

#include "kernels/mainloop/ring_mainloop.hpp"
#include "kernels/mainloop/weight_expander.hpp"

namespace mmagen::kernels {

class RegisterOperand {
 public:
  RegisterOperand(const ConsumerParts& parts, const RegisterOperandPlan& plan, int batch_steps);

  /// Starts all of a k-block's loads, from the stage at this address. They queue behind wgmma's.
  void fetch(const ir::Value& stage);
  /// The same into the registers of the last `fetch`, which must be in scope.
  void fetch_again(const ir::Value& stage) const;
  /// Makes the registers of the k-block's batch number `batch` from what was fetched.
  void fill(const ir::Value& batch) const;
  /// The same for one instruction.
  void fill(const ir::Value& atom, const ir::Value& k_step) const;
  /// The scale of the lane's `row` in a k-step of weights that expand to bytes.
  [[nodiscard]] ir::Value scale(int atom, const ir::Value& k_step, const ir::Value& row) const;
  /// wgmma's operands for one k-step.
  [[nodiscard]] std::vector<ir::Value> of(int atom, const ir::Value& k_step) const;
  /// Those of every k-step, one after the other.
  [[nodiscard]] const ir::Value& registers() const { return registers_; }

 private:
  /// A source as one lane reads it: in each atom and each unit of K, a few words.
  struct Reader {
    const TmaLoadPlan& source;
    int words = 0;
    ir::Value own;  ///< The offset of the lane's first bytes in a stage.
    ir::Value fetched;
  };

  void add_reader(const TmaLoadPlan& source, int words, const ir::Value& row_group,
                  const ir::Value& byte);
  [[nodiscard]] int units_of(const Reader& reader) const;
  void load(const Reader& reader, const Registers& into, const ir::Value& address) const;
  [[nodiscard]] Registers fetched(const Reader& reader, const ir::Value& atom,
                                  const ir::Value& k_step) const;
  [[nodiscard]] ir::Value first_register(const ir::Value& atom, const ir::Value& k_step) const;

  Scope& b_;
  const MainloopPlan& loop_;
  const RegisterOperandPlan& plan_;
  int batch_steps_;
  std::optional<WeightExpander> expander_;
  ir::Value registers_;
  std::vector<Reader> readers_;
};

}  // namespace mmagen::kernels
