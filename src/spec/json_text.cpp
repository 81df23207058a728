#include "spec/json_text.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "support/error.hpp"

namespace mmagen {
namespace {

using nlohmann::json;

std::size_t characters_in(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_a_character));
}

/// The library's words, without its prefixes and its copy of the input.
std::string cause_of(const json::exception& error) {
  std::string_view cause = error.what();
  cause = cause.substr(0, cause.find("; last read"));
  for (const std::string_view end_of_prefix : {"] ", " - "}) {
    if (const std::size_t at = cause.find(end_of_prefix); at != std::string_view::npos)
      cause.remove_prefix(at + end_of_prefix.size());
  }
  return excerpt(cause, 160);
}

/// For the mistakes that the library's words do not explain.
std::string_view advice_at(std::string_view text, std::size_t at) {
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) return "; the file is empty";
  if (at == text.size()) return "";
  const char found = text[at];
  if (found == '\0' || static_cast<unsigned char>(found) > 127)
    return "; save it as UTF-8, with straight quotes and plain spaces";
  if (found == '\'') return "; strings take double quotes";
  if (found == '`') return "; remove the Markdown fence around the spec";
  if (found == '#') return "; comments start with //";
  const std::size_t before = text.substr(0, at).find_last_not_of(" \t\r\n");
  if (before == std::string_view::npos) return "";
  if (text[before] == ',' && (found == '}' || found == ']'))
    return "; remove the comma before this bracket";
  if (text[before] == '}' && found == '{')
    return "; several specs go in an array, as [{...}, {...}]";
  return "";
}

/// With the line, or some of a long one, and a mark under the place.
std::string syntax_error(std::string_view text, std::size_t position,
                         const json::exception& error) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::size_t at = std::min(position == 0 ? 0 : position - 1, text.size());
  if (text.starts_with(byte_order_mark) && at >= byte_order_mark.size()) {
    text.remove_prefix(byte_order_mark.size());
    at -= byte_order_mark.size();
  }
  const std::size_t start = text.substr(0, at).find_last_of("\r\n") + 1;  // 0 on the first line.
  std::size_t shown = std::max(start, at - std::min<std::size_t>(at, 100));
  while (shown < at && continues_a_character(text[shown])) ++shown;
  const std::string_view line = text.substr(shown, text.find_first_of("\r\n", shown) - shown);
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  return formatted("line {}, column {}: {}{}\n  {}\n  {:>{}}",
                   1 + std::ranges::count(text.substr(0, start), line_end),
                   1 + characters_in(text.substr(start, at - start)), cause_of(error),
                   advice_at(text, at), excerpt(line, 160), '^',
                   1 + characters_in(text.substr(shown, at - shown)));
}

/// Finds what the library's parser lets pass, before it builds anything.
class Checker : public nlohmann::json_sax<json> {
 public:
  Checker(std::string_view text, std::size_t most_values)
      : text_(text), most_values_(most_values) {}

  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override {
    const bool is_outermost = levels_.empty();
    open();
    is_array_ = is_array_ || is_outermost;
    return true;
  }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    levels_.back().key = excerpt(name);
    // The names of an epilogue's inputs and outputs keep their case.
    const bool is_users =
        levels_.size() > 1 &&
        is_one_of<std::string>(folded(levels_[levels_.size() - 2].key), {"inputs", "outputs"});
    if (levels_.back().keys.insert(is_users ? name : folded(name)).second) return true;
    std::vector<std::string> path = texts(levels_, &Level::key);
    std::erase(path, "");
    refuse("duplicate_key", join(path, "."), "this key is given twice{}", which_spec(" in ", ""));
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const json::exception& error) override {
    refuse("syntax", "", "{}{}", which_spec("", ", "), syntax_error(text_, position, error));
  }

 private:
  struct Level {
    std::set<std::string> keys;
    std::string key;  ///< The latest.
  };

  [[nodiscard]] std::string which_spec(std::string_view before, std::string_view after) const {
    return is_array_ && levels_.size() > 1 ? formatted("{}spec [{}]{}", before, specs_ - 1, after)
                                           : "";
  }

  bool count() {
    if (is_array_ && levels_.size() == 1) {
      values_ = 0;
      if (++specs_ > max_specs)
        refuse("too_large", "", "over the limit of {} specs; split the file", max_specs);
    }
    if (++values_ > most_values_) {
      refuse("too_large", "", "{}over the limit of {} values in one spec", which_spec("", ": "),
             most_values_);
    }
    return true;
  }

  bool open() {
    constexpr std::size_t deepest = 16;
    if (levels_.size() == deepest)
      refuse("too_large", "", "{}nested more than {} deep", which_spec("", ": "), deepest);
    count();
    levels_.emplace_back();
    return true;
  }

  bool close() {
    levels_.pop_back();
    return true;
  }

  std::string_view text_;
  std::size_t most_values_;
  std::vector<Level> levels_;
  bool is_array_ = false;
  std::size_t specs_ = 0;
  std::size_t values_ = 0;  ///< In the latest spec.
};

}  // namespace

json parse_json(std::string_view text, std::size_t most_values) {
  Checker checker(text, most_values);
  json::sax_parse(text, &checker, json::input_format_t::json, /*strict=*/true,
                  /*ignore_comments=*/true);
  // The library takes a NUL for the end, and would drop the rest.
  if (const std::size_t at = text.find('\0'); at != std::string_view::npos)
    refuse("syntax", "", "byte {} is NUL; save the file as UTF-8 text", at);
  return json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

}  // namespace mmagen
