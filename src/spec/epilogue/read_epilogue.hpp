#pragma once

#include "spec/node.hpp"
#include "spec/spec.hpp"

namespace mmagen {

/// The types that an epilogue's further outputs may have. Its inputs may also be s32.
std::vector<Element> epilogue_types(bool of_input);

/// Reads a gemm's key `epilogue`, once its targets and its shape are known.
void read_epilogue(const Node& node, Spec& spec);

}  // namespace mmagen
