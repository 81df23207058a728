#include "spec/node.hpp"

#include <nlohmann/json.hpp>

#include "spec/keys.hpp"

namespace mmagen {

bool Node::is_object() const { return value_->is_object(); }
bool Node::is_array() const { return value_->is_array(); }

std::string Node::path_to(std::string_view key) const {
  return path_.empty() ? excerpt(key) : formatted("{}.{}", path_, excerpt(key));
}

std::vector<std::string> Node::keys() const {
  if (!is_object()) reject("an object");
  return texts(value_->get_ref<const nlohmann::json::object_t&>(),
               [](const auto& member) { return lower_case(member.first); });
}

void Node::allow_keys(const std::vector<std::string>& known) const {
  if (!is_object()) reject("an object with " + listing(known));
  for (const std::string& key : keys()) {
    if (contains(known, key)) continue;
    refuse("unknown_key", path_to(key), "unknown key; the nearest known one is {}",
           nearest_word(key, known));
  }
}

void Node::check_keys() const { allow_keys(texts(keys_under(path_), &Key::name)); }

std::optional<Node> Node::find(std::string_view key) const {
  for (const auto& member : value_->items()) {
    if (lower_case(member.key()) == key) return Node(member.value(), path_to(key));
  }
  return std::nullopt;
}

Node Node::at(std::string_view key) const {
  if (const auto member = find(key)) return *member;
  refuse("missing_key", path_to(key), "this key is required");
}

std::vector<Node> Node::items() const {
  if (!is_array()) return {*this};
  std::vector<Node> each;
  for (const nlohmann::json& item : *value_) each.emplace_back(item, path_);
  return each;
}

std::string Node::text() const {
  if (!value_->is_string()) reject("a string");
  return value_->get<std::string>();
}

std::string Node::word() const {
  if (value_->is_number() || value_->is_boolean()) return value_->dump();
  return join(split(lower_case(text()), " \t\r\n"), " ");
}

int Node::integer(int lowest, int highest) const {
  std::string digits = value_->is_number() || value_->is_string() ? word() : "";
  if (digits.ends_with(".0")) digits.resize(digits.size() - 2);
  const auto number = parse_integer(digits);
  if (!number || *number < lowest || *number > highest) {
    reject(formatted("a whole number from {} to {}", lowest, highest));
  }
  return static_cast<int>(*number);
}

int Node::integer() const {
  const KeyValues& values = key_at(path_).values;
  if (values.range) return integer(values.range->lowest, values.range->highest);
  const auto [lowest, highest] = std::ranges::minmax(values.numbers);
  const int number = integer(lowest, highest);
  if (!contains(values.numbers, number)) reject(listing(texts(values.numbers)));
  return number;
}

bool Node::boolean() const {
  if (value_->is_boolean()) return value_->get<bool>();
  if (!value_->is_string() || (word() != "true" && word() != "false")) reject("true or false");
  return word() == "true";
}

void Node::reject(std::string_view expected) const {
  refuse("bad_value", path_, "expected {}, not {}", expected, excerpt(value_->dump()));
}

}  // namespace mmagen
