// From packed weights in shared memory to an instruction's A registers, for any kernel.
#pragma once

#include "ir/builder.hpp"
#include "plan/pack/weight_format.hpp"

namespace mmagen::kernels {

/// Adjacent elements of an array of u32, from a constant index on.
struct Registers {
  ir::Value array;
  ir::Value first = 0;
};

class WeightExpander {
 public:
  explicit WeightExpander(const WeightFormat& format);

  /// Where a lane's bytes start in a chunk, and in a record.
  [[nodiscard]] ir::Value offset_in_chunk(const ir::Value& lane) const;
  [[nodiscard]] ir::Value offset_in_record(const ir::Value& lane) const;

  /// Fills `chunk_words` registers, from the lane's address in a chunk.
  void load_codes(ir::Builder& b, const Registers& codes, const ir::Value& address) const;
  /// Fills `factor_registers()`, from the lane's address in a record. There must be factors.
  void load_factors(ir::Builder& b, const Registers& factors, const ir::Value& address) const;
  /// Fills `registers()` of `a`. `k_step` counts within the chunk, and is constant once loops are
  /// unrolled. `factors` are those of its group, or empty.
  void expand(ir::Builder& b, const Registers& a, const Registers& codes, const ir::Value& k_step,
              const Registers& factors) const;

 private:
  WeightFormat format_;
  ir::FunctionRef load_factors_;
  ir::FunctionRef expand_;
};

}  // namespace mmagen::kernels
