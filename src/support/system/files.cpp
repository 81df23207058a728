#include "support/system/files.hpp"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/raw_ostream.h>
#include <unistd.h>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>

namespace mmagen {
namespace {

namespace fs = llvm::sys::fs;

std::error_code last_error() { return {errno, std::generic_category()}; }

std::string remedy_for(std::error_code error) {
  using enum std::errc;
  if (error == no_space_on_device || error.value() == EDQUOT)
    return "free some space, or write it elsewhere";
  if (error == file_too_large) return "raise the limit on a file's size (ulimit -f)";
  if (error == broken_pipe) return "its reader stopped early; -o FILE keeps all of it";
  if (error == no_such_file_or_directory) return "make its folder first";
  if (error == is_a_directory) return "name a file in it";
  return "name a file in a folder that you may write to";
}

void require_written(const std::string& path, std::error_code error) {
  if (!error) return;
  fail(Exit::environment, "cannot write {}: {}; {}", path == "-" ? "standard output" : path,
       error.message(), remedy_for(error));
}

std::error_code write_to(llvm::raw_fd_ostream& stream, std::string_view content, bool closes) {
  stream << content;
  closes ? stream.close() : stream.flush();  // A network's disk may fail only at the close.
  const std::error_code error = stream.error();
  stream.clear_error();  // Or the stream's destructor would abort.
  return error;
}

/// Opening such a path anew would truncate a file that the shell appends to.
std::optional<int> descriptor_named(const std::string& path) {
  if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  const auto number = find_match(path, "^/(dev|proc/self)/fd/([0-9]{1,6})$");
  return number ? std::optional(std::stoi(number->back())) : std::nullopt;
}

std::error_code write_in_place(const std::string& path, std::string_view content) {
  if (const auto descriptor = descriptor_named(path)) {
    llvm::raw_fd_ostream stream(*descriptor, /*shouldClose=*/false);
    return write_to(stream, content, /*closes=*/false);
  }
  std::error_code error;
  llvm::raw_fd_ostream stream(path, error);
  return error ? error : write_to(stream, content, /*closes=*/true);
}

/// Not LLVM's unique names, which would also replace each % in the folder's.
std::string unique_path(const std::string& folder, std::string_view prefix) {
  llvm::SmallString<32> name;
  fs::createUniquePath(formatted("{}%%%%%%%%%%%%", prefix), name, /*MakeAbsolute=*/false);
  return formatted("{}/{}", folder, std::string(name));
}

std::error_code write_by_renaming(const std::string& path, std::string_view content) {
  const std::filesystem::path real = real_path(path);
  const std::string draft = unique_path(real.parent_path(), ".mmagen-");
  int descriptor = -1;
  const Cleanup cleanup(
      [&] { require_written(path, fs::openFileForWrite(draft, descriptor, fs::CD_CreateNew)); },
      [&] { unlink(draft.c_str()); });
  llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  std::error_code error = write_to(stream, content, /*closes=*/true);
  if (const auto mode = fs::getPermissions(real.string()); mode && !error)
    error = fs::setPermissions(draft, *mode);
  return error ? error : fs::rename(draft, real.string());
}

bool holds(const std::string& path, std::string_view content) {
  const auto existing = llvm::MemoryBuffer::getFile(path);
  return existing && std::string_view((*existing)->getBuffer()) == content;
}

void remove_folder(const std::string& folder) {
  // Another thread, or a tool that was just killed, may add a last file.
  std::error_code error;
  for (int tries = 0; tries < 10; ++tries) {
    std::filesystem::remove_all(folder, error);
    if (!error) return;
  }
}

}  // namespace

std::string read_input(const std::string& path, std::size_t limit,
                       const std::function<void(std::string_view)>& check_start) {
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  const File file = path == "-" ? File(stdin, [](std::FILE*) { return 0; })
                                : File(std::fopen(path.c_str(), "rb"), std::fclose);
  const auto require_readable = [&] {
    if (!file || std::ferror(file.get()) != 0)
      refuse("unreadable", "", "cannot be read: {}", last_error().message());
  };
  const auto require_fits = [&](std::size_t bytes) {
    if (bytes > limit) refuse("too_large", "", "over the limit of {} MiB", limit >> 20);
  };
  require_readable();
  fs::file_status status;
  const std::size_t expected = fs::status(fileno(file.get()), status) ? 0 : status.getSize();
  if (fs::is_regular_file(status)) require_fits(expected);
  std::string content;
  std::array<char, input_start_bytes> block{};
  // In blocks, so that an endless input is refused at the limit.
  for (bool is_start = true; std::feof(file.get()) == 0; is_start = false) {
    content.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    require_readable();
    require_fits(content.size());
    if (!is_start) continue;
    if (check_start) check_start(content);
    content.reserve(expected);
  }
  return content;
}

bool is_stream(const std::string& path) {
  return descriptor_named(path) || (fs::exists(path) && !fs::is_regular_file(path));
}

std::string real_path(const std::string& path) {
  std::error_code error;
  std::filesystem::path real = std::filesystem::absolute(path, error);
  if (!error) real = std::filesystem::weakly_canonical(real, error);
  require_written(path, error);
  // That leaves a link to nothing as it is.
  if (!std::filesystem::is_symlink(real, error)) return real;
  return real_path(real.parent_path() / std::filesystem::read_symlink(real));
}

void write_output(const std::string& path, std::string_view content) {
  if (is_stream(path)) {
    require_written(path, write_in_place(path, content));
  } else if (!holds(path, content)) {
    require_written(path, write_by_renaming(path, content));
  }
}

void require_writable(const std::string& path) {
  if (path != "-" && fs::is_directory(path))
    require_written(path, std::make_error_code(std::errc::is_a_directory));
  if (is_stream(path)) return;
  const std::filesystem::path folder = std::filesystem::path(real_path(path)).parent_path();
  if (access(folder.c_str(), W_OK) != 0) require_written(path, last_error());
}

std::string temporary_folder() {
  llvm::SmallString<128> folder;
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, folder);
  return real_path(folder.empty() ? "/tmp" : std::string(folder));
}

ScratchFolder::ScratchFolder(const std::string& parent)
    : root_(unique_path(parent, "mmagen-")),
      cleanup_(
          [&] {
            if (const auto error =
                    fs::create_directory(root_, /*IgnoreExisting=*/false, fs::owner_all)) {
              fail(Exit::environment,
                   "cannot make a temporary folder in {}: {}; set TMPDIR to a writable one", parent,
                   error.message());
            }
          },
          [this] { remove_folder(root_); }) {}

std::string ScratchFolder::path(std::string_view name) const {
  return formatted("{}/{}", root_, name);
}

std::string ScratchFolder::write(std::string_view name, std::string_view content) const {
  if (const std::error_code error = write_in_place(path(name), content)) {
    fail(Exit::environment, "cannot write {}: {}; set TMPDIR to a folder with room", path(name),
         error.message());
  }
  return path(name);
}

std::string ScratchFolder::read(std::string_view name) const {
  const auto buffer = llvm::MemoryBuffer::getFile(path(name));
  if (!buffer) {
    fail(Exit::environment, "cannot read {}: {}", path(name), buffer.getError().message());
  }
  return (*buffer)->getBuffer().str();
}

}  // namespace mmagen
