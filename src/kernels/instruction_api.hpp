// The functions of an `mma` header.
#pragma once

#include "ir/ops/matrix.hpp"

namespace mmagen::kernels {

struct InstructionApi {
  ir::ops::Fragments types;
  std::map<Role, Order> orders;  ///< How each operand lies in memory.
  std::map<Role, ir::FunctionRef> loads;
  ir::FunctionRef mma;
  ir::FunctionRef store;
  std::vector<ir::FunctionRef> extras;
};

/// How the role's matrix lies in memory. Metadata and scales have K contiguous.
Order order_in_memory(const Form& form, Role role, Order layout_d);

/// Adds the shared operands' loads, offsets and descriptors, the asynchronous steps, and `mma`.
void add_wgmma(const Instruction& instruction, InstructionApi& api);

}  // namespace mmagen::kernels
