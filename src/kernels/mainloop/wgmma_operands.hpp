// What a main loop of wgmma gives the instruction: descriptors of a stage's tiles, and any
// registers.
#pragma once

#include "kernels/mainloop/register_operand.hpp"

namespace mmagen::kernels {

class WgmmaOperands {
 public:
  explicit WgmmaOperands(const ConsumerParts& parts);

  /// Starts on the stage that has just arrived.
  void begin_stage();
  /// Its two halves, for a main loop that fetches a stage early.
  void fetch();
  void describe_stage();
  /// Before the wgmmas of the k-block's batch number `batch`.
  void begin_batch(const ir::Value& batch) const;
  /// One wgmma, the atom's number `across`. Unless it `accumulates`, it overwrites `acc`.
  void issue(const ir::Value& acc, int atom, const ir::Value& k_step, const ir::Value& accumulates,
             int across = 0) const;

  /// wgmma.fence and wgmma.wait_group, which name `arrays` so that no use of those moves across.
  void fence(const std::vector<ir::Value>& arrays) const;
  void wait(std::vector<ir::Value> arrays, int pending = 0) const;

  /// For a main loop that fills them a k-step at a time, and not by `begin_batch`.
  [[nodiscard]] const RegisterOperand& registers() const;

  const WgmmaPlan& plan;

 private:
  struct Descriptors {
    ir::Value a;  ///< Empty if A is in registers.
    ir::Value b;
  };

  [[nodiscard]] ir::Value describe(Role role, const TmaLoadPlan& load,
                                   const ir::Value& offset) const;

  ConsumerParts parts_;
  Scope& b_ = parts_.b;
  Descriptors first_stage_;
  Descriptors stage_;
  std::optional<RegisterOperand> registers_;
};

/// The bytes from the start of a stage's tile of A to an atom's rows.
ir::Value atom_offset(const TmaLoadPlan& a, const AccumulatorPlan& accumulator,
                      const ir::Value& atom);

}  // namespace mmagen::kernels
