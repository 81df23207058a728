#include "emit/cpp/prelude.hpp"

#include "emit/cpp/templates.hpp"
#include "support/text.hpp"

namespace mmagen::cpp {

std::string prelude_for(std::string_view code, bool for_rtc) {
  // A part starts with a line of the names that it provides, and may use the parts before it.
  constexpr std::string_view mark = "//provides ";
  std::string_view rest = templates::prelude;
  std::string text;
  const auto is_used = [&](const std::string& name) {
    return code.find(name) != std::string_view::npos || text.find(name) != std::string::npos;
  };
  for (std::size_t at = rest.rfind(mark); at != std::string_view::npos; at = rest.rfind(mark)) {
    const std::string_view part = rest.substr(at + mark.size());
    const std::size_t line_end = part.find('\n');
    if (std::ranges::any_of(split(part.substr(0, line_end), " "), is_used))
      text.insert(0, part.substr(line_end + 1));
    rest = rest.substr(0, at);
  }
  text.insert(0, for_rtc ? rest : "#include <stdint.h>\n\n");
  if (text.ends_with("\n\n")) text.pop_back();
  return text;
}

}  // namespace mmagen::cpp
