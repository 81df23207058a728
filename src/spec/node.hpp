// A JSON value that knows its path, so that each refusal names its field.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "support/error.hpp"

namespace mmagen {

class Node {
 public:
  Node(const nlohmann::json& value, std::string path) : value_(&value), path_(std::move(path)) {}

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_object() const;
  [[nodiscard]] bool is_array() const;
  [[nodiscard]] bool is_text() const;

  /// An object's keys. Those that a spec defines come back in their usual spelling.
  [[nodiscard]] std::vector<std::string> keys() const;
  /// An object's members, for keys that are the user's own names and keep their spelling.
  [[nodiscard]] std::vector<std::pair<std::string, Node>> members() const;
  /// Refuses anything but an object with no keys besides `known`.
  void allow_keys(const std::vector<std::string>& known) const;
  /// The same for the keys that keys.hpp defines under this one.
  void check_keys() const;
  [[nodiscard]] std::optional<Node> find(std::string_view key) const;
  [[nodiscard]] Node at(std::string_view key) const;
  /// An array's items; any other value is its own only item.
  [[nodiscard]] std::vector<Node> items() const;

  /// A string as it is.
  [[nodiscard]] std::string text() const;
  /// A string or a number, trimmed and in lower case.
  [[nodiscard]] std::string word() const;
  /// Also accepts "16" and 16.0. A refusal adds `otherwise` to the values that it lists.
  [[nodiscard]] int integer(int lowest, int highest, std::string_view otherwise = "") const;
  /// An integer in the range that keys.hpp gives this key.
  [[nodiscard]] int integer() const;
  [[nodiscard]] bool boolean() const;
  /// Whether the object has this key, and it is true.
  [[nodiscard]] bool is_set(std::string_view key) const;

  template <NamedEnum Enum>
  [[nodiscard]] Enum choice() const {
    const std::string given = folded(word());
    for (const Enum value : all_values<Enum>()) {
      if (folded(name_of(value)) == given) return value;
    }
    reject(listing(texts(all_values<Enum>())));
  }

  /// Refuses the value for not being what is `expected`.
  [[noreturn]] void reject(std::string_view expected) const;

 private:
  [[nodiscard]] std::string path_to(std::string_view key) const;

  const nlohmann::json* value_;
  std::string path_;
};

}  // namespace mmagen
