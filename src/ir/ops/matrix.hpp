// The matrix instructions as operations.
#pragma once

#include <map>

#include "ir/builder.hpp"

namespace mmagen::ir::ops {

/// The type of each operand that the instruction has.
using Fragments = std::map<Role, FragmentRef>;

/// d, a, b, c, then metadata and scales.
std::vector<Variable> mma_parameters(const Fragments& fragments);

/// `mma(d, a, b, c, ...)` for mma.sync and NVIDIA's wmma.
FunctionRef nvidia_mma(const Instruction& instruction, const Fragments& fragments);
/// `mma(d, a, b, c, ...)` for MFMA, SMFMAC, WMMA and SWMMAC.
FunctionRef amd_mma(const Instruction& instruction, const Fragments& fragments);

/// `load(fragment, memory, stride)` or, for D, `store`, of an opaque wmma fragment.
FunctionRef wmma_transfer(const Instruction& instruction, Role role, const FragmentRef& fragment,
                          Order order);

/// `wgmma(accumulator, a, b, accumulate[, metadata])`. An operand in shared memory is a descriptor;
/// `fragments` has the others but the accumulator.
FunctionRef wgmma(const Instruction& instruction, Variable accumulator,
                  const Fragments& fragments = {});
/// Each takes the accumulators that must not be touched on the wrong side of it, if any.
FunctionRef wgmma_fence(const std::vector<Variable>& accumulators = {});
FunctionRef wgmma_wait(const std::vector<Variable>& accumulators = {});
FunctionRef wgmma_commit();

}  // namespace mmagen::ir::ops
