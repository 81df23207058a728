// Targets as nvcc, PyTorch, CMake, ROCm and product pages name them.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "catalog/target.hpp"

namespace mmagen {

/// Gives the targets that `native` stands for.
using NativeTargets = std::function<std::vector<const Target*>()>;

/// Names separated by commas, semicolons or spaces. Each target is returned once.
std::vector<const Target*> parse_targets(std::string_view text, const NativeTargets& native = {});

}  // namespace mmagen
