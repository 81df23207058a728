#pragma once

#include "spec/node.hpp"
#include "spec/spec.hpp"

namespace mmagen {

/// Reads the keys that say which product is wanted, into a spec that has its op and targets.
void read_request(const Node& node, Spec& spec);

}  // namespace mmagen
