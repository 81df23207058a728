#include "support/system/parallel.hpp"

#include <llvm/Support/Threading.h>
#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace mmagen {

unsigned thread_count(unsigned jobs) {
  return llvm::hardware_concurrency(jobs).compute_thread_count();
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work, unsigned jobs) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    try {
      for (std::size_t i = next++; i < count; i = next++) work(i);
    } catch (...) {
      next = count;
      throw;
    }
  };
  if (count <= 1 || jobs == 1) return take_turns();
  std::vector<std::future<void>> threads(std::min<std::size_t>(count, thread_count(jobs)));
  for (auto& thread : threads) thread = std::async(std::launch::async, take_turns);
  for (auto& thread : threads) thread.get();
}

}  // namespace mmagen
