// GPUs as nvidia-smi, rocminfo and product pages name them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace mmagen {

/// The architecture, such as sm_90a, of the GPU that all of these lower-case words name. Refuses a
/// name that stands for several.
std::optional<std::string_view> architecture_of_product(std::span<const std::string> words);

}  // namespace mmagen
