#include "harness/selftest/anonymous.hpp"

#include <unistd.h>
#include <cctype>
#include <filesystem>

#include "support/system/files.hpp"
#include "support/system/process.hpp"
#include "support/text.hpp"
#include "toolchain/tools.hpp"

namespace mmagen {
namespace {

/// The end of such a path cannot be told from the text. The longest come first.
std::vector<std::string> folders_with_spaces() {
  std::error_code missing;
  std::vector<std::string> folders{std::filesystem::current_path(missing), temporary_folder()};
  for (char* const* each = environ; *each != nullptr; ++each)
    std::ranges::copy(split(*each, "=:"), std::back_inserter(folders));
  std::erase_if(folders, [](const std::string& each) {
    return !each.starts_with('/') || !contains(each, ' ');
  });
  std::ranges::sort(folders, std::greater(), &std::string::size);
  return folders;
}

/// Passes each longest run of characters that are `in_word` through `change`.
std::string with_words(const std::string& text, bool (*in_word)(char),
                       const std::function<std::string(const std::string&)>& change) {
  std::string result;
  for (auto at = text.begin(); at != text.end();) {
    const auto end = std::find_if_not(at, text.end(), in_word);
    result += end == at ? std::string(1, *at) : change({at, end});
    at = end == at ? at + 1 : end;
  }
  return result;
}

bool may_be_in_path(char each) { return !contains(std::string_view(" \t\n\"'`(),;"), each); }
bool may_be_in_user_name(char each) {
  return std::isalnum(static_cast<unsigned char>(each)) != 0 || each == '_' || each == '-' ||
         each == '.';
}

}  // namespace

std::string anonymous(std::string message) {
  if (message.empty()) return message;
  for (const char* tool : {"ptxas", "nvcc"}) {
    for (const std::string& path : programs_named({tool}))
      message = replace_all(message, path, tool);
  }
  for (const std::string& folder : folders_with_spaces())
    message = replace_all(message, folder, "/");
  message = with_words(message, may_be_in_path, [](const std::string& word) {
    return contains(word, '/') ? "<path>" : word;
  });
  const std::array users{environment_variable("USER"), environment_variable("LOGNAME")};
  return with_words(message, may_be_in_user_name, [&](const std::string& word) {
    const std::size_t end = word.find_last_not_of('.') + 1;
    return end != 0 && contains(users, word.substr(0, end)) ? "<user>" + word.substr(end) : word;
  });
}

}  // namespace mmagen
