// Indented lines of C++ that stay within 100 columns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mmagen::cpp {

enum class Language : bool { cpp, c };

class Writer {
 public:
  explicit Writer(Language language = Language::cpp) : language_(language) {}

  /// Breaks a long line after a comma or an operator, as far outside brackets as it can.
  void line(std::string_view code);
  /// A line that is never broken, such as a preprocessor's.
  void verbatim(std::string_view text);
  /// `first` before the items, `last` after them, and as many on each line as fit.
  void list(std::string_view first, const std::vector<std::string>& items,
            std::string_view separator, std::string_view last);
  /// Nothing for empty text.
  void comment(std::string_view text);
  /// At most one, and none after an opening brace.
  void blank();
  /// `head {`, after which lines are indented.
  void open(std::string_view head);
  void close(std::string_view tail = "}");
  /// `} head {`
  void reopen(std::string_view head);
  [[nodiscard]] bool fits(std::string_view code) const;

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void put(std::size_t indent, std::string_view text);

  Language language_;
  std::string text_;
  std::size_t indent_ = 0;
};

}  // namespace mmagen::cpp
