#include "spec/node.hpp"

#include <nlohmann/json.hpp>

#include "spec/keys.hpp"

namespace mmagen {
namespace {

std::string usual_spelling(const std::string& key) {
  static const auto usual = [] {
    std::map<std::string, std::string> names;
    for (const Key& each : all_keys()) names[folded(each.name())] = each.name();
    return names;
  }();
  const auto found = usual.find(folded(key));
  return found == usual.end() ? key : found->second;
}

}  // namespace

bool Node::is_object() const { return value_->is_object(); }
bool Node::is_array() const { return value_->is_array(); }
bool Node::is_text() const { return value_->is_string(); }

std::string Node::path_to(std::string_view key) const {
  return path_.empty() ? excerpt(key) : formatted("{}.{}", path_, excerpt(key));
}

std::vector<std::string> Node::keys() const {
  if (!is_object()) reject("an object");
  return texts(value_->get_ref<const nlohmann::json::object_t&>(),
               [](const auto& member) { return usual_spelling(member.first); });
}

std::vector<std::pair<std::string, Node>> Node::members() const {
  if (!is_object()) reject("an object");
  std::vector<std::pair<std::string, Node>> all;
  for (const auto& member : value_->items())
    all.emplace_back(member.key(), Node(member.value(), path_to(member.key())));
  return all;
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
  const std::string wanted = folded(key);
  for (const auto& member : value_->items()) {
    if (folded(member.key()) == wanted) return Node(member.value(), path_to(key));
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
  constexpr std::size_t longest = 4096;
  const auto& text = value_->get_ref<const std::string&>();
  if (text.size() > longest) refuse("too_large", path_, "over the limit of {} bytes", longest);
  return text;
}

std::string Node::word() const {
  if (value_->is_primitive() && !is_text()) return value_->dump();
  return join(split(lower_case(text()), " \t\r\n"), " ");
}

int Node::integer(int lowest, int highest, std::string_view otherwise) const {
  std::string digits = value_->is_number() || value_->is_string() ? word() : "";
  if (const std::size_t point = digits.find_last_not_of('0');
      point != std::string::npos && digits[point] == '.')
    digits.resize(point);
  const auto number = parse_integer(digits);
  if (!number || *number < lowest || *number > highest) {
    reject(formatted("a whole number from {} to {}{}{}", lowest, highest,
                     otherwise.empty() ? "" : ", or ", otherwise));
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

bool Node::is_set(std::string_view key) const {
  const auto flag = find(key);
  return flag && flag->boolean();
}

void Node::reject(std::string_view expected) const {
  refuse("bad_value", path_, "expected {}, not {}", expected, excerpt(value_->dump()));
}

}  // namespace mmagen
