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
  std::vector<ir::FunctionRef> steps;  ///< Of `mma`, for a caller with a pipeline of its own.
};

/// How the role's matrix lies in memory. Metadata and scales have K contiguous.
Order order_in_memory(const Form& form, Role role, Order layout_d);
/// The stride of the role's matrix when it has no padding.
int packed_stride(const Instruction& instruction, Role role, Order order);

/// A module with the instruction's constants and types, and no functions yet.
ir::Module module_with_types(const std::string& module_name, const Instruction& instruction,
                             const ir::ops::Fragments& types);

/// `NAME_kernel`, which loads, multiplies and stores.
ir::FunctionRef probe_kernel(const std::string& name, const Instruction& instruction,
                             const InstructionApi& api);

/// Adds the shared operands' loads, offsets and descriptors, the asynchronous steps, and `mma`.
void add_wgmma(const Instruction& instruction, InstructionApi& api);

/// tcgen05 works on addresses in tensor memory, so it has functions and a kernel of its own.
ir::Module tcgen05_module(const std::string& name, const Instruction& instruction, Order layout_d);

}  // namespace mmagen::kernels
