// The registers of a warp-specialised kernel. The limits are fitted to where ptxas spills.
#pragma once

#include "plan/gemm/kernel_plan.hpp"

namespace mmagen {

/// Those that a consumer's thread could still keep from one k-block to the next; negative if the
/// tile is too large.
int spare_registers(const KernelPlan& plan);
/// The same for a plan that does not split K, if it did. It would then hold no subtiles.
int spare_registers_if_split(const KernelPlan& whole);
/// See RowGatherPlan::keeps_rows.
bool has_registers_for_rows(const KernelPlan& plan);
/// The consumers, and then the producer, which hands them its registers if they need them.
WarpRoles warp_roles_for(const KernelPlan& plan);

}  // namespace mmagen
