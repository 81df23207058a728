#include "cli/progress.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <memory>

#include "support/text.hpp"

namespace mmagen::cli {
namespace {

using Clock = std::chrono::steady_clock;

class Progress {
 public:
  Progress(std::string doing, std::int64_t total)
      : doing_(std::move(doing)), total_(std::max<std::int64_t>(total, 1)) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (shown_ && terminal_) std::fputs("\033[K", stderr);
  }

  void add(std::int64_t more) {
    const std::int64_t before = done_.fetch_add(more);
    const int step = terminal_ ? 1 : 10;
    const std::int64_t percent = (before + more) * 100 / total_;
    if (percent / step == before * 100 / total_ / step || percent >= 100) return;
    if (Clock::now() - start_ < std::chrono::seconds(2)) return;
    shown_ = true;
    std::fputs(formatted("mmagen: {}: {}%{}", doing_, percent, terminal_ ? '\r' : '\n').c_str(),
               stderr);
  }

 private:
  std::string doing_;
  std::int64_t total_;
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  Clock::time_point start_ = Clock::now();
  std::atomic<std::int64_t> done_ = 0;
  std::atomic<bool> shown_ = false;
};

}  // namespace

std::function<void(std::int64_t)> progress_of(std::string doing, std::int64_t total) {
  return [progress = std::make_shared<Progress>(std::move(doing), total)](std::int64_t more) {
    progress->add(more);
  };
}

}  // namespace mmagen::cli
