// An enum gets its names from a `spellings(Enum)` function beside it, in the enumerators' order.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

namespace mmagen {

template <class... Names>
constexpr std::array<std::string_view, sizeof...(Names)> names(const Names&... each) {
  return {std::string_view(static_cast<const char*>(each))...};
}

template <class Enum>
concept NamedEnum = std::is_enum_v<Enum> && requires(Enum value) { spellings(value); };

template <NamedEnum Enum>
constexpr std::string_view name_of(Enum value) {
  return spellings(value)[static_cast<std::size_t>(value)];
}

template <NamedEnum Enum>
std::vector<Enum> all_values() {
  std::vector<Enum> values(spellings(Enum{}).size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Enum>(i);
  return values;
}

template <NamedEnum Enum>
std::optional<Enum> value_named(std::string_view name) {
  for (const Enum value : all_values<Enum>()) {
    if (name_of(value) == name) return value;
  }
  return std::nullopt;
}

}  // namespace mmagen
