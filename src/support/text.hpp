// Formatting and small string helpers.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/enum_names.hpp"

namespace mmagen {
namespace detail {

template <class T>
decltype(auto) printable(const T& value) {
  if constexpr (NamedEnum<T>) {
    return name_of(value);
  } else if constexpr (requires { to_text(value); }) {
    return to_text(value);
  } else {
    return (value);
  }
}

// Out of line, so that fmt's implementation is compiled once and needs no shared library.
std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

template <class... Args>
std::string format_printable(fmt::string_view pattern, const Args&... args) {
  return format_arguments(pattern, fmt::make_format_args(args...));
}

}  // namespace detail

template <class... Args>
using Pattern = fmt::format_string<decltype(detail::printable(std::declval<const Args&>()))...>;

/// fmt::format, which also prints named enums and types that have a `to_text`.
template <class... Args>
std::string formatted(Pattern<Args...> pattern, const Args&... args) {
  return detail::format_printable(pattern, detail::printable(args)...);
}

template <class Range, class Projection = std::identity>
std::vector<std::string> texts(const Range& items, Projection project = {}) {
  std::vector<std::string> result;
  result.reserve(std::size(items));
  for (const auto& item : items) result.push_back(formatted("{}", std::invoke(project, item)));
  return result;
}

template <class Range, class T>
bool contains(const Range& items, const T& item) {
  return std::find(std::begin(items), std::end(items), item) != std::end(items);
}

template <class T>
bool is_one_of(const T& item, std::initializer_list<T> items) {
  return contains(items, item);
}

/// Appends `item` unless it is there already.
template <class T>
void add_once(std::vector<T>& items, const T& item) {
  if (!contains(items, item)) items.push_back(item);
}

std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// "a, b or c".
std::string listing(const std::vector<std::string>& parts, std::string_view conjunction = "or");
/// The non-empty pieces between any of the characters in `separators`.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
/// Replaces each `$name` in `text` with its value.
std::string substitute(std::string_view text, const std::map<std::string, std::string>& values);
/// In UTF-8.
bool continues_a_character(char byte);
/// The start of a user's text, fit for a message: short, and without control characters.
std::string excerpt(std::string_view text, std::size_t longest = 60);
std::string lower_case(std::string_view text);
/// In lower case and without `_`, `-` and spaces, so that fastAccumulate is fast_accumulate.
std::string folded(std::string_view name);
std::optional<std::int64_t> parse_integer(std::string_view text);
/// The candidate that the fewest edits turn `word` into.
std::string nearest_word(std::string_view word, const std::vector<std::string>& candidates);
/// The groups of the first match of a POSIX extended expression; group 0 is the whole match.
std::optional<std::vector<std::string>> find_match(std::string_view text, std::string_view pattern);

}  // namespace mmagen
