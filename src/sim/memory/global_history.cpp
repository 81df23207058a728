#include "sim/memory/global_history.hpp"

#include "sim/fault.hpp"

namespace mmagen::sim {
namespace {

constexpr std::size_t history_bytes = 16;
/// How many unordered reads are remembered. It bounds the cost of a tile that many CTAs load.
constexpr int most_readers = 4;

/// Whether writing the same value again is harmless: a warp stores an element twice, from two lanes
/// or TMA boxes, or many threads raise one flag.
bool may_repeat(const GlobalAgent& agent, const GlobalAccess& earlier) {
  const bool same_warp = earlier.block == agent.access.block && earlier.actor == agent.access.actor;
  const bool is_count = stream_of(earlier.actor) == Stream::count;
  if (!earlier.writes || is_count) return false;
  return agent.path == Path::flag || (agent.path != Path::count && same_warp);
}

/// L1 is coherent only within an SM, and TMA sees no store without a proxy fence.
bool may_be_stale(const GlobalAgent& agent, const GlobalAccess& write) {
  return agent.path == Path::tma || (agent.path != Path::l2 && write.block != agent.access.block);
}

[[noreturn]] void report_race(const Grid& grid, const GlobalAccess& earlier, const Access& later,
                              std::size_t offset) {
  fault("global-memory race at byte {} of its buffer: {} while {} may still be {} it", offset,
        later.writes ? "written" : "read", grid.name_of(earlier),
        earlier.writes ? "writing" : "reading");
}

}  // namespace

void GlobalHistory::record(const GlobalAgent& agent, Effect effect, std::size_t offset,
                           std::size_t size) {
  auto& chunks = pages_[offset / page_bytes].chunks;
  chunks.resize(page_bytes / history_bytes);
  std::vector<GlobalAccess>& history = chunks[offset % page_bytes / history_bytes];
  GlobalAccess access = agent.access;
  access.writes = effect != Effect::reads;
  access.bytes =
      static_cast<std::uint16_t>(low_bits(static_cast<int>(size)) << (offset % history_bytes));
  int readers = 0;
  for (GlobalAccess& earlier : history) {
    if ((earlier.bytes & access.bytes) == 0) continue;
    const bool over =
        agent.timeline.follows_in_global(earlier.block / agent.grid.cluster_size, earlier, access);
    if (!over && effect == Effect::writes_the_same && may_repeat(agent, earlier)) {
      if (earlier.bytes == access.bytes) return;
    } else if (!over && (earlier.writes || access.writes)) {
      report_race(agent.grid, earlier, access, offset);
    } else if (earlier.writes && !access.writes) {
      if (!may_be_stale(agent, earlier)) continue;
      fault("a read at byte {} of its buffer may be stale: {} wrote it, so it needs load_from_l2",
            offset, agent.grid.name_of(earlier));
    } else if (over) {
      earlier.bytes &= static_cast<std::uint16_t>(~access.bytes);
    } else {
      ++readers;
    }
  }
  std::erase_if(history, [](const Access& each) { return each.bytes == 0; });
  if (readers < most_readers) history.push_back(access);
}

}  // namespace mmagen::sim
