// Who has touched one buffer of global memory during a launch.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "sim/ordering/timeline.hpp"

namespace mmagen::sim {

struct GlobalAccess : Access {
  int block = 0;
};

/// What the checks of global memory need to know of a launch.
struct Grid {
  int cluster_size = 1;
  bool starts_early = false;
  std::function<std::string(const GlobalAccess&)> name_of;
};

enum class Path : std::uint8_t {
  plain,
  flag,  ///< A store of a constant. Many threads may make the same one.
  l2,
  tma,
  count,
};

/// Who makes an access, how, and what its warp knows.
struct GlobalAgent {
  const Grid& grid;
  const Timeline& timeline;
  GlobalAccess access;
  Path path = Path::plain;
};

/// It remembers each byte's last write and a few of the reads since.
class GlobalHistory {
 public:
  explicit GlobalHistory(std::size_t bytes) : pages_(bytes / page_bytes + 1) {}

  /// Hold it from before an access is recorded until its bytes have moved.
  std::unique_lock<std::mutex> lock(std::size_t offset) {
    return std::unique_lock(pages_[offset / page_bytes].mutex);
  }

  enum class Effect : std::uint8_t { reads, writes, writes_the_same };
  /// The bytes lie within one aligned 16. Faults on a race, and on a read that could be stale.
  void record(const GlobalAgent& agent, Effect effect, std::size_t offset, std::size_t size);

 private:
  static constexpr std::size_t page_bytes = 4096;
  struct Page {
    std::mutex mutex;
    std::vector<std::vector<GlobalAccess>> chunks;  ///< Empty until the first access.
  };

  std::vector<Page> pages_;
};

}  // namespace mmagen::sim
