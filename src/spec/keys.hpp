// Every key of a spec, defined once for the reader and the schema.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "spec/spec.hpp"

namespace mmagen {

/// A loose upper bound, for numbers whose real limits the catalog checks.
constexpr int largest_option = 1024;

/// In a path, it stands for any name that the user gives.
constexpr std::string_view any_name = "*";

struct IntegerRange {
  int lowest = 0;
  int highest = 0;
};

/// What a key may hold: any one of these, in its usual spelling.
struct KeyValues {
  std::vector<std::string> words;
  std::vector<int> numbers;
  std::optional<IntegerRange> range;
  bool boolean = false;
  std::optional<std::string> pattern;  ///< Of a string; empty for any string.
};

enum class Arity : std::uint8_t { one, one_or_more, three };

/// A key that has others under it holds an object of them, or else its own values.
struct Key {
  std::string path;  ///< Such as dtypes.a.
  std::string description;
  KeyValues values;
  std::vector<Op> only_in;
  Arity arity = Arity::one;
  bool required = false;  ///< In the object that holds it.

  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool applies_to(Op op) const;
};

const std::vector<Key>& all_keys();
const Key& key_at(std::string_view path);
/// Those directly under `path`; the spec's own if it is empty.
std::vector<Key> keys_under(std::string_view path);

}  // namespace mmagen
