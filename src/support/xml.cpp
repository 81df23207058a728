#include "support/xml.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/raw_ostream.h>

#include <algorithm>

namespace mmagen {

std::string xml_escaped(std::string_view text) {
  std::string escaped;
  llvm::raw_string_ostream stream(escaped);
  llvm::printHTMLEscaped(text, stream);
  std::ranges::replace_if(
      escaped, [](char letter) { return letter != '\n' && !llvm::isPrint(letter); }, '?');
  return escaped;
}

}  // namespace mmagen
