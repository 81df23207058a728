#include "support/text.hpp"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include <cctype>
#include <unordered_map>

namespace mmagen {

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return llvm::join(parts, separator);
}

std::string listing(const std::vector<std::string>& parts, std::string_view conjunction) {
  if (parts.size() < 2) return join(parts, "");
  return formatted("{} {} {}", join({parts.begin(), parts.end() - 1}, ", "), conjunction,
                   parts.back());
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  llvm::SmallVector<llvm::StringRef> pieces;
  llvm::SplitString(text, pieces, separators);
  return {pieces.begin(), pieces.end()};
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string substitute(std::string_view text, const std::map<std::string, std::string>& values) {
  std::string result;
  for (auto at = text.find('$'); at != std::string_view::npos; at = text.find('$')) {
    const llvm::StringRef name = llvm::StringRef(text.substr(at + 1)).take_while([](char letter) {
      return llvm::isAlnum(letter) || letter == '_';
    });
    result.append(text.substr(0, at)).append(values.at(name.str()));
    text.remove_prefix(at + 1 + name.size());
  }
  return result.append(text);
}

bool continues_a_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

std::string excerpt(std::string_view text, std::size_t longest) {
  while (longest > 0 && longest < text.size() && continues_a_character(text[longest])) --longest;
  std::string start(text.substr(0, longest));
  std::ranges::replace_if(start, [](unsigned char byte) { return std::iscntrl(byte) != 0; }, ' ');
  return text.size() > longest ? start + "..." : start;
}

std::string lower_case(std::string_view text) { return llvm::StringRef(text).lower(); }

std::string folded(std::string_view name) {
  std::string letters = lower_case(name);
  std::erase_if(letters,
                [](char letter) { return letter == '_' || letter == '-' || letter == ' '; });
  return letters;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  if (!llvm::to_integer(text, value, 10)) return std::nullopt;
  return value;
}

std::string nearest_word(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr std::size_t longest_compared = 200;  // Edit distance is quadratic.
  const llvm::StringRef typed = word.substr(0, longest_compared);
  return *std::ranges::min_element(candidates, {}, [&](const std::string& candidate) {
    return typed.edit_distance_insensitive(candidate);
  });
}

std::optional<std::vector<std::string>> find_match(std::string_view text,
                                                   std::string_view pattern) {
  llvm::SmallVector<llvm::StringRef> groups;
  thread_local std::unordered_map<std::string, llvm::Regex> compiled;
  if (!compiled.try_emplace(std::string(pattern), pattern).first->second.match(text, &groups))
    return std::nullopt;
  return std::vector<std::string>(groups.begin(), groups.end());
}

}  // namespace mmagen
