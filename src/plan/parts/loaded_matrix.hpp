#pragma once

#include <cstdint>

#include "support/enum_names.hpp"

namespace mmagen {

/// What a kernel loads tiles of. The last three are sections of what `NAME_pack` wrote for the
/// instruction's A.
enum class LoadedMatrix : std::uint8_t { a, b, codes, factors, metadata };
constexpr auto spellings(LoadedMatrix /*tag*/) {
  return names("a", "b", "codes", "factors", "metadata");
}

}  // namespace mmagen
