#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "support/system/cleanup.hpp"

namespace mmagen {

/// What `read_input` shows of a file before it reads on, unless the file is shorter.
constexpr std::size_t input_start_bytes = std::size_t{1} << 16;

/// Reads `path`, or standard input for "-". Refuses a file that is unreadable or over `limit`.
/// `check_start` may refuse it sooner.
std::string read_input(const std::string& path, std::size_t limit,
                       const std::function<void(std::string_view)>& check_start = {});

/// Whether an output is a device, a pipe or an open descriptor, which is written to and not
/// replaced.
bool is_stream(const std::string& path);
/// Where an output's links lead, as an absolute path.
std::string real_path(const std::string& path);

/// Replaces `path` whole or not at all; "-" is standard output. A file that already holds
/// `content` keeps its time stamp.
void write_output(const std::string& path, std::string_view content);
/// Fails now where `write_output` is sure to fail later.
void require_writable(const std::string& path);

/// $TMPDIR or the system's, as an absolute path without links.
std::string temporary_folder();

/// A private folder for a tool's inputs and outputs, removed with everything in it.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::string& parent = temporary_folder());

  [[nodiscard]] std::string path(std::string_view name) const;
  /// Returns the new file's path.
  [[nodiscard]] std::string write(std::string_view name, std::string_view content) const;
  [[nodiscard]] std::string read(std::string_view name) const;

 private:
  std::string root_;
  Cleanup cleanup_;
};

}  // namespace mmagen
