#include "support/files.hpp"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "support/error.hpp"

namespace mmagen {
namespace {

namespace fs = llvm::sys::fs;

std::error_code write_and_flush(llvm::raw_fd_ostream& stream, std::string_view content) {
  stream << content;
  stream.flush();
  const std::error_code error = stream.error();
  stream.clear_error();  // Or the stream's destructor would abort.
  return error;
}

std::error_code write_in_place(const std::string& path, std::string_view content) {
  std::error_code error;
  llvm::raw_fd_ostream stream(path, error);
  return error ? error : write_and_flush(stream, content);
}

std::error_code write_by_renaming(const std::string& path, std::string_view content) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::weakly_canonical(path, error);  // Keep links.
  if (error) return error;
  auto temporary = fs::TempFile::create((real.parent_path() / ".mmagen-%%%%%%%%").string());
  if (!temporary) return llvm::errorToErrorCode(temporary.takeError());
  std::signal(SIGXFSZ, SIG_IGN);  // After TempFile, whose handler would make a size limit fatal.
  llvm::raw_fd_ostream stream(temporary->FD, /*shouldClose=*/false);
  error = write_and_flush(stream, content);
  if (const auto mode = fs::getPermissions(real.string()); mode && !error) {
    error = fs::setPermissions(temporary->FD, *mode);
  }
  const auto closing =
      llvm::errorToErrorCode(error ? temporary->discard() : temporary->keep(real.string()));
  return error ? error : closing;
}

bool holds(const std::string& path, std::string_view content) {
  const auto existing = llvm::MemoryBuffer::getFile(path);
  return existing && std::string_view((*existing)->getBuffer()) == content;
}

}  // namespace

std::string read_input(const std::string& path, std::size_t limit) {
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  const File file = path == "-" ? File(stdin, [](std::FILE*) { return 0; })
                                : File(std::fopen(path.c_str(), "rb"), std::fclose);
  std::string content;
  std::array<char, 1 << 16> block{};
  // In blocks, so that an endless input is refused at the limit.
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    content.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (content.size() > limit) refuse("too_large", "", "over the limit of {} bytes", limit);
  }
  if (!file || std::ferror(file.get()) != 0) {
    refuse("unreadable", "", "cannot be read: {}", std::generic_category().message(errno));
  }
  return content;
}

void write_output(const std::string& path, std::string_view content) {
  if (path == "/dev/stdout") {  // Opening it anew would truncate a file that the shell appends to.
    write_output("-", content);
    return;
  }
  const bool is_stream =
      path == "-" || (fs::exists(path) ? !fs::is_regular_file(path) : fs::is_symlink_file(path));
  if (!is_stream && holds(path, content)) return;
  if (const auto error = (is_stream ? write_in_place : write_by_renaming)(path, content)) {
    fail(Exit::environment, "cannot write {}: {}", path == "-" ? "standard output" : path,
         error.message());
  }
}

ScratchFolder::ScratchFolder() {
  llvm::SmallString<128> root;
  if (const auto error = fs::createUniqueDirectory("mmagen", root)) {
    fail(Exit::environment, "cannot make a temporary folder ({}); set TMPDIR to a writable one",
         error.message());
  }
  root_ = std::string(root);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string ScratchFolder::path(std::string_view name) const {
  return formatted("{}/{}", root_, name);
}

std::string ScratchFolder::write(std::string_view name, std::string_view content) const {
  write_output(path(name), content);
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
