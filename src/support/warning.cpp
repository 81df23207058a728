#include "support/warning.hpp"

#include <cstdio>
#include <mutex>
#include <set>

#include "support/text.hpp"

namespace mmagen {

void warn_once(const std::string& message) {
  static std::mutex mutex;
  static std::set<std::string> given;
  const std::scoped_lock lock(mutex);
  if (given.insert(message).second)
    std::fputs(formatted("mmagen: warning: {}\n", message).c_str(), stderr);
}

}  // namespace mmagen
