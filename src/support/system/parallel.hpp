#pragma once

#include <cstddef>
#include <functional>

namespace mmagen {

/// `jobs`, or for 0 the number of cores.
unsigned thread_count(unsigned jobs);

/// Calls `work(0)` to `work(count - 1)` on up to `jobs` threads; 0 means one for each core. The
/// first exception stops further calls and is thrown again here.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work,
                  unsigned jobs = 0);

}  // namespace mmagen
