#include "spec/json_text.hpp"

#include <nlohmann/json.hpp>
#include <set>

#include "support/error.hpp"

namespace mmagen {
namespace {

using nlohmann::json;

/// Finds what the library's parser lets pass, and words its errors.
class Checker : public nlohmann::json_sax<json> {
 public:
  explicit Checker(std::string_view text) : text_(text) {}

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    if (!keys_.back().insert(lower_case(name)).second) {
      refuse("duplicate_key", excerpt(name), "this key is given twice");
    }
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const json::exception& error) override {
    const std::size_t at = std::min(position == 0 ? 0 : position - 1, text_.size());
    const std::size_t start = text_.substr(0, at).rfind('\n') + 1;  // 0 on the first line.
    const std::size_t shown = std::max(start, at - std::min<std::size_t>(at, 40));
    const std::string_view line = text_.substr(shown, text_.find_first_of("\r\n", shown) - shown);
    const std::string what = error.what();
    const std::string cause = what.substr(0, what.find("; last read"));
    refuse(
        "syntax", "", "line {}, column {}: {}\n  {}",
        1 + std::ranges::count(text_.substr(0, start), '\n'), 1 + at - start,
        excerpt(cause.substr(cause.find(cause.find(": ") == std::string::npos ? "] " : ": ") + 2),
                160),
        excerpt(line, 100));
  }

 private:
  bool open() {
    constexpr std::size_t deepest = 16;
    if (keys_.size() == deepest) refuse("too_large", "", "nested more than {} deep", deepest);
    keys_.emplace_back();
    return true;
  }

  bool close() {
    keys_.pop_back();
    return true;
  }

  std::string_view text_;
  std::vector<std::set<std::string>> keys_;
};

}  // namespace

json parse_json(std::string_view text) {
  Checker checker(text);
  json::sax_parse(text, &checker, json::input_format_t::json, /*strict=*/true,
                  /*ignore_comments=*/true);
  return json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

}  // namespace mmagen
