#pragma once

#include "support/error.hpp"

namespace mmagen::sim {

/// The kernel did something that a GPU may get wrong. The cluster adds who did it, and where.
template <class... Args>
[[noreturn]] void fault(Pattern<Args...> pattern, const Args&... args) {
  fail(Exit::wrong_result, pattern, args...);
}

}  // namespace mmagen::sim
