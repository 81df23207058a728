// Sends each warp of a warp-specialised kernel to its role.
#pragma once

#include "ir/builder.hpp"
#include "plan/parts/warp_roles.hpp"

namespace mmagen::kernels {

/// `first_warp` is the role's first in the CTA.
using RoleBody = std::function<void(WarpDuty, int first_warp)>;

/// Resizes each group's registers and runs its roles. `warp` must be the same in a warp's lanes.
void run_roles(ir::Builder& b, const WarpRoles& roles, const ir::Value& warp, const RoleBody& body);

}  // namespace mmagen::kernels
