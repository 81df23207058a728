#include "sim/cluster.hpp"

#include <random>

#include "catalog/nvidia/tcgen05.hpp"
#include "sim/fault.hpp"
#include "sim/warp.hpp"
#include "support/arithmetic.hpp"

namespace mmagen::sim {
namespace {

constexpr std::uint32_t tensor_lane_bytes = 4 * tensor_memory_columns;

std::string name_in_shared(const std::vector<Region>& regions, std::uint32_t address) {
  const auto distance = [&](const Region& region) {
    return address < region.begin ? region.begin - address
                                  : address - std::min(address, region.end);
  };
  const Region& nearest = *std::ranges::min_element(regions, {}, distance);
  return formatted("byte {} of {}", static_cast<std::int32_t>(address - nearest.begin),
                   nearest.name);
}

std::string name_in_tensor(std::uint32_t address) {
  return formatted("lane {}, column {}", address / tensor_lane_bytes,
                   address % tensor_lane_bytes / 4);
}

std::string warp_name(const Warp& warp) {
  return formatted("warp {} of block {}", warp.index, warp.block.index);
}

template <class T>
T take_any(std::vector<T>& items, std::mt19937_64& random) {
  std::swap(items[random() % items.size()], items.back());
  T item = std::move(items.back());
  items.pop_back();
  return item;
}

}  // namespace

std::string name_of(const Launch& launch, const GlobalAccess& access) {
  const std::string& site = launch.program.sites[as_size(access.site)];
  const int warps = ceil_div(launch.threads, launch.program.lanes);
  const int warp = access.actor / streams_per_warp;
  if (warp >= warps * launch.grid.cluster_size)
    return formatted("a TMA load of block {} ({})", access.block, site);
  const Stream stream = stream_of(access.actor);
  return formatted("{}{}warp {} of block {} ({})",
                   stream == Stream::plain ? "" : formatted("the {} of ", stream),
                   access.lane < 0 ? "" : formatted("lane {} of ", access.lane), warp % warps,
                   access.block, site);
}

Cluster::Cluster(const Launch& common, int first_block)
    : launch(common), bank_uses(common.program.sites.size()) {
  for (int rank = 0; rank < launch.grid.cluster_size; ++rank) add_block(first_block + rank);
}

void Cluster::add_block(int index) {
  const Program& program = launch.program;
  const auto access_name = [this](const Access& access) { return name_of(access); };
  const auto shared_name = [&](std::uint32_t address) {
    return name_in_shared(program.shared, address);
  };
  const int warps = ceil_div(launch.threads, program.lanes);
  Block& block =
      blocks.emplace_back(Block{index,
                                {Place::shared, program.shared, {access_name, shared_name}},
                                {Place::tensor,
                                 {{.end = tensor_memory_lanes * tensor_lane_bytes}},
                                 {access_name, name_in_tensor}},
                                warps});
  for (int i = 0; i < warps; ++i) {
    const Lanes threads{low_bits(std::min(program.lanes, launch.threads - i * program.lanes))};
    Warp& warp = warps_.emplace_back(
        Warp{block, i, threads, RegisterFile(program),
             Timeline(index / launch.grid.cluster_size, static_cast<int>(warps_.size()),
                      warps * launch.grid.cluster_size)});
    start(warp, launch);
  }
}

void Cluster::run(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  while (live_warps() > 0) {
    std::vector<Warp*> ready;
    for (Warp& warp : warps_) {
      if (!is_finished(warp, launch) && warp.waits_for.empty()) ready.push_back(&warp);
    }
    if (!ready.empty()) {
      Warp& warp = *take_any(ready, random);
      advance(warp, 1 << (random() % 8));
    } else if (!events_.empty()) {
      take_any(events_, random)();
    } else {
      report_deadlock();
    }
  }
}

void Cluster::advance(Warp& warp, int operations) {
  try {
    execute(warp, *this, operations);
    if (is_finished(warp, launch)) retire(warp);
  } catch (const Error& error) {
    fail(error.status(), "{}: {}", place_of(warp), error.what());
  }
}

void Cluster::retire(Warp& warp) {
  Block& block = warp.block;
  block.of_exited_warps.join(warp.timeline.release());
  // As on a GPU, a barrier does not wait for a warp that has exited.
  check(block.meeting, --block.live_warps);
  check(meeting, live_warps());
  if (block.live_warps > 0) return;
  if (!block.tensor_columns.empty()) fault("the block exits without releasing its tensor memory");
  block.shared.close(block.of_exited_warps);
  for (auto each = warps_.begin(); each != warps_.end(); ++each) {
    const Warp& first = *(each - each->index % 4);
    if (&each->block != &block || each->wgmmas == first.wgmmas) continue;
    fault("{} ran {} wgmmas, but the first of its warpgroup ran {}", warp_name(*each), each->wgmmas,
          first.wgmmas);
  }
}

Block& Cluster::block_at(Word rank) {
  if (rank >= blocks.size()) fault("the cluster has no block of rank {}", rank);
  return blocks[rank];
}

void Cluster::wake() {
  for (Warp& warp : warps_) warp.waits_for.clear();
}

void Cluster::check(Meeting& place, int expected) {
  if (place.arrived == 0 || place.arrived < expected) return;
  place.next_round();
  wake();
}

int Cluster::add_actor(std::string name) {
  other_actors_.push_back(std::move(name));
  return static_cast<int>(warps_.size() * streams_per_warp + other_actors_.size()) - 1;
}

int Cluster::live_warps() const {
  int count = 0;
  for (const Block& block : blocks) count += block.live_warps;
  return count;
}

void Cluster::report_deadlock() {
  wake();
  std::string text = "deadlock";
  std::vector<std::string> told;
  for (Warp& warp : warps_) {
    if (is_finished(warp, launch)) continue;
    advance(warp, 1);  // Retries its wait, so that the message is up to date.
    if (contains(told, warp.waits_for)) continue;
    told.push_back(warp.waits_for);
    text += formatted("\n  {}: waits for {}", place_of(warp), warp.waits_for);
  }
  fault("{}", text);
}

std::string Cluster::name_of(const Access& access) const {
  const auto actor = as_size(access.actor);
  const std::string& site = launch.program.sites[as_size(access.site)];
  if (actor / streams_per_warp >= warps_.size())
    return formatted("{} ({})", other_actors_[actor - warps_.size() * streams_per_warp], site);
  return sim::name_of(launch, {access, warps_[actor / streams_per_warp].block.index});
}

std::string Cluster::place_of(const Warp& warp) const {
  const Program& program = launch.program;
  if (is_finished(warp, launch)) return formatted("block {}", warp.block.index);
  return formatted("{}, in {}", warp_name(warp),
                   program.sites[as_size(program.steps[warp.position].site)]);
}

}  // namespace mmagen::sim
