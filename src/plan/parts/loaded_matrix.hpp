#pragma once

#include <cstdint>

#include "support/enum_names.hpp"

namespace mmagen {

/// What a kernel loads tiles of. Codes, factors and metadata are sections of what `NAME_pack` wrote
/// for the instruction's A.
enum class LoadedMatrix : std::uint8_t { a, b, codes, factors, metadata, scale_a, scale_b };
constexpr auto spellings(LoadedMatrix /*tag*/) {
  return names("a", "b", "codes", "factors", "metadata", "scale_a", "scale_b");
}

}  // namespace mmagen
