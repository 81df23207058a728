#include "emit/cpp/code/writer.hpp"

#include <array>
#include <limits>
#include <utility>

#include "support/text.hpp"

namespace mmagen::cpp {
namespace {

constexpr std::size_t columns = 100;
constexpr std::size_t indent_step = 2;
constexpr std::size_t continuation = 4;

/// What a line may end with, loosest binding first. A break costs its index here.
constexpr std::array<std::string_view, 12> break_after{";",  ",",  " ?", " :", " ||", " &&",
                                                       " |", " &", " +", " -", " *",  " /"};

/// The space at which to break `code` so that its start fits in `room`; npos if there is none.
std::size_t best_break(std::string_view code, std::size_t room) {
  std::size_t best = std::string_view::npos;
  std::ptrdiff_t best_cost = std::numeric_limits<std::ptrdiff_t>::max();
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = 1; i < code.size() && i <= room; ++i) {
    const char before = code[i - 1];
    if (before == '"') quoted = !quoted;
    if (quoted) continue;
    depth += static_cast<int>(before == '(' || before == '[') -
             static_cast<int>(before == ')' || before == ']');
    if (code[i] != ' ') continue;
    const auto* const end = std::ranges::find_if(
        break_after, [&](std::string_view each) { return code.substr(0, i).ends_with(each); });
    const std::ptrdiff_t cost = depth * std::ssize(break_after) + (end - break_after.begin());
    if (end != break_after.end() && cost <= best_cost) {
      best = i;
      best_cost = cost;
    }
  }
  return best;
}

/// Under the first argument of a bracket that is still open at the end of `start`, if there is
/// room.
std::size_t hanging_indent(std::string_view start) {
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < start.size(); ++i) {
    if (start[i] == '(') open.push_back(i + 1);
    if (start[i] == ')' && !open.empty()) open.pop_back();
  }
  return open.empty() || open.back() > columns / 2 ? continuation : open.back();
}

}  // namespace

void Writer::put(std::size_t indent, std::string_view text) {
  text_.append(indent, ' ').append(text).append("\n");
}

bool Writer::fits(std::string_view code) const { return indent_ + code.size() <= columns; }

void Writer::line(std::string_view code) {
  std::size_t indent = indent_;
  while (indent + code.size() > columns) {
    const std::size_t at = best_break(code, columns - indent);
    if (at == std::string_view::npos) break;
    put(indent, code.substr(0, at));
    if (indent == indent_) indent += hanging_indent(code.substr(0, at));
    code.remove_prefix(at + 1);
  }
  put(indent, code);
}

void Writer::verbatim(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(1);
  put(0, text);
}

void Writer::list(std::string_view first, const std::vector<std::string>& items,
                  std::string_view separator, std::string_view last) {
  std::string current(first);
  for (const std::string& item : items) {
    const std::string piece = item + std::string(&item == &items.back() ? last : separator);
    if (&item != &items.front() && !fits(formatted("{} {}", current, piece))) {
      put(indent_, current);
      current = std::string(first.size(), ' ');
    } else if (&item != &items.front()) {
      current += ' ';
    }
    current += piece;
  }
  put(indent_, items.empty() ? current + std::string(last) : current);
}

void Writer::comment(std::string_view text) {
  const bool in_c = language_ == Language::c;
  const std::string_view end = in_c ? " */" : "";
  for (const std::string& paragraph : split(text, "\n")) {
    std::string current = in_c ? "/*" : "//";
    for (const std::string& word : split(paragraph, " ")) {
      if (current.size() > 2 && !fits(formatted("{} {}{}", current, word, end)))
        put(indent_, std::exchange(current, in_c ? "  " : "//"));
      current += " " + word;
    }
    put(indent_, current.append(end));
  }
}

void Writer::blank() {
  const bool after_brace = indent_ > 0 && text_.ends_with("{\n");
  if (!text_.empty() && !text_.ends_with("\n\n") && !after_brace) text_ += '\n';
}

void Writer::open(std::string_view head) {
  line(formatted("{} {{", head));
  indent_ += indent_step;
}

void Writer::close(std::string_view tail) {
  indent_ -= indent_step;
  put(indent_, tail);
}

void Writer::reopen(std::string_view head) {
  indent_ -= indent_step;
  open(formatted("}} {}", head));
}

}  // namespace mmagen::cpp
