// The targets of this machine's own GPUs.
#pragma once

#include <string>
#include <vector>

#include "catalog/target.hpp"

namespace mmagen {

/// The most specific target of each GPU that has matrix instructions. Fails if there is none.
std::vector<const Target*> native_targets();

/// Those among the nodes that Linux's driver for AMD's GPUs lists in `folder`.
std::vector<const Target*> amd_targets_in(const std::string& folder);

}  // namespace mmagen
