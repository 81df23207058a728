#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace mmagen {

/// Reads `path`, or standard input for "-". Refuses a file that is unreadable or over `limit`.
std::string read_input(const std::string& path, std::size_t limit);

/// Replaces `path` whole or not at all; "-" is standard output. A file that already holds
/// `content` keeps its time stamp.
void write_output(const std::string& path, std::string_view content);

/// A private folder for a tool's inputs and outputs, removed with everything in it.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] std::string path(std::string_view name) const;
  /// Returns the new file's path.
  [[nodiscard]] std::string write(std::string_view name, std::string_view content) const;
  [[nodiscard]] std::string read(std::string_view name) const;

 private:
  std::string root_;
};

}  // namespace mmagen
