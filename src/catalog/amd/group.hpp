// What all of AMD's groups have in common.
#pragma once

#include "catalog/group.hpp"

namespace mmagen::amd {

/// `group`, with f32 accumulators where a row names none, and both orders in memory for A and B:
/// the instructions have only one, but the loads adapt.
Group dense(Group group);
/// The same for 2:4 sparsity, with every selector.
Group sparse(Group group);

}  // namespace mmagen::amd
