#include "harness/workspace.hpp"

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

constexpr std::size_t guard_words = 1024;
constexpr std::uint32_t garbage = 0xffffffff;

std::span<std::uint8_t> bytes_of(std::vector<std::uint32_t>& words) {
  return {reinterpret_cast<std::uint8_t*>(words.data()), words.size() * sizeof garbage};
}

}  // namespace

CheckedWorkspace::CheckedWorkspace(const ir::Launcher& launcher, const LauncherArguments& arguments,
                                   Device& device)
    : device_(device),
      bytes_(static_cast<std::size_t>(run_host(*launcher.workspace_bytes, arguments, {}, device))),
      words_(ceil_div(bytes_, sizeof garbage) + guard_words),
      buffer_(device, bytes_of(words_).size()) {
  std::ranges::fill(std::span(words_).last(guard_words), garbage);
  upload();
}

void CheckedWorkspace::upload() {
  device_.upload(buffer_.address(), bytes_of(words_));
  device_.mark_scratch(buffer_.address(), bytes_);
  device_.forbid(buffer_.address() + bytes_, bytes_of(words_).size() - bytes_);
}

bool CheckedWorkspace::spoil() {
  device_.download(bytes_of(words_), buffer_.address());
  const std::span guard = std::span(words_).last(guard_words);
  if (std::ranges::count(guard, garbage) != std::ssize(guard))
    fail(Exit::wrong_result, "the kernel wrote past the end of its workspace");
  bool is_used = false;
  for (std::uint32_t& word : std::span(words_).first(words_.size() - guard_words)) {
    if (word == 0) continue;
    word = garbage;
    is_used = true;
  }
  if (is_used) upload();
  return is_used;
}

}  // namespace mmagen
