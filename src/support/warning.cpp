#include "support/warning.hpp"

#include <atomic>
#include <cstdio>
#include <mutex>
#include <set>

#include "support/text.hpp"

namespace mmagen {
namespace {

std::atomic<int> count;

}  // namespace

void warn(std::string_view message) {
  ++count;
  std::fputs(formatted("mmagen: warning: {}\n", message).c_str(), stderr);
}

void warn_once(const std::string& message) {
  static std::mutex mutex;
  static std::set<std::string> given;
  const std::scoped_lock lock(mutex);
  if (given.insert(message).second) warn(message);
}

int warning_count() { return count; }

}  // namespace mmagen
