// The text of one MLIR function's body.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace mmagen::mlir {

/// An SSA value. A constant is defined where it is first used, so an attribute costs no line.
struct Value {
  std::string name;
  std::string type;
  std::optional<std::int64_t> constant;
  bool operator==(const Value&) const = default;
};
using Values = std::vector<Value>;

/// Named after its value, unless it has a name.
Value constant(std::int64_t number, const std::string& type, const std::string& name = "");
/// A constant as an attribute's value.
std::string attribute_of(const Value& constant);
std::string types_of(const Values& values);
/// ` {a, b}`, without the empty ones; nothing if none is left.
std::string dictionary(std::vector<std::string> attributes);

/// What the functions of a file share.
struct Globals {
  std::map<std::string, std::string> aliases;  ///< Of types, by name.
  std::set<std::string> declarations;
};

class Body {
 public:
  explicit Body(Globals& globals) : globals_(globals) {}

  /// The values' names, with commas.
  std::string use(const Values& values);
  /// The type of a struct of registers that all have one type.
  std::string struct_of(const Values& registers);

  void declare(const std::string& function) { globals_.declarations.insert(function); }
  void add(const std::string& line);
  Value define(const std::string& name, const std::string& type, const std::string& operation);
  /// The members of `whole`, a struct of `registers`.
  Values members(const Value& whole, const Values& registers);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  Globals& globals_;
  Values constants_;
  std::string text_;
};

}  // namespace mmagen::mlir
