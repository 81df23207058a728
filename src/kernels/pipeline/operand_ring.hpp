// Addresses in one operand's ring of tiles, where barriers of the whole CTA keep the order.
#pragma once

#include "kernels/scope.hpp"
#include "plan/parts/staged_operand.hpp"

namespace mmagen::kernels {

class OperandRing {
 public:
  OperandRing(KernelContext& its_context, const StagedOperand& its_operand);

  /// The address of a k-block's tile.
  [[nodiscard]] ir::Value stage(const ir::Value& k_block) const {
    return ir::call(stage_, {k_block});
  }
  /// Where that byte of that line lies in a tile.
  [[nodiscard]] ir::Value position(const ir::Value& line, const ir::Value& byte) const {
    return ir::call(position_, {line, byte});
  }
  /// A lane's own address in that tile.
  [[nodiscard]] ir::Value address(const ir::Value& k_block, const ir::Value& line,
                                  const ir::Value& byte) const {
    return address_in(stage(k_block), line, byte);
  }
  /// The same, from the tile's address.
  [[nodiscard]] ir::Value address_in(const ir::Value& tile, const ir::Value& line,
                                     const ir::Value& byte) const;
  /// The address so many lines and bytes on from a lane's own. They have no bit in common with the
  /// lane's own line and byte.
  [[nodiscard]] ir::Value beside(const ir::Value& address, const ir::Value& lines,
                                 const ir::Value& bytes) const;

  const KernelContext& context;
  const StagedOperand& operand;
  const std::string name;

 private:
  ir::FunctionRef stage_;
  ir::FunctionRef position_;
};

}  // namespace mmagen::kernels
