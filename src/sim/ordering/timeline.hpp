// Happens-before between accesses to memory, by vector clocks. A warp "knows" of an access that
// happens before its next instruction.
//
// Each stream of each warp is an actor, and so is each mbarrier that TMA signals. An access has its
// actor's current stamp. Asynchronous work stays ahead of every clock until a wait brings its stamp
// in, so it counts as running for as long as the program allows, whatever the order of warps.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "sim/lanes.hpp"
#include "sim/ordering/clock.hpp"
#include "support/enum_names.hpp"

namespace mmagen::sim {

enum class Stream : std::uint8_t {
  plain,
  fenced,  ///< No access has it: it counts the plain stamps that a proxy fence has followed.
  copy,
  fenced_copy,  ///< Likewise for those copies, which also write in the generic proxy.
  tma_store,
  product,
  tensor,
  count,
};
constexpr auto spellings(Stream /*tag*/) {
  return names("access", "fence", "asynchronous copy", "fence of copies", "TMA store", "product",
               "tensor access", "count");
}
constexpr int streams_per_warp = static_cast<int>(spellings(Stream{}).size());

/// Warps' actors are numbered warp by warp, and within a warp by stream.
constexpr Stream stream_of(int actor) { return static_cast<Stream>(actor % streams_per_warp); }
/// The actor for `stream` in the warp that `actor` belongs to.
constexpr int sibling_of(int actor, Stream stream) {
  return actor - actor % streams_per_warp + static_cast<int>(stream);
}

struct Access {
  static constexpr std::int8_t whole_warp = -1;     ///< One instruction moves all lanes' data.
  static constexpr std::int8_t several_lanes = -2;  ///< Each on its own.

  Stamp stamp = 0;
  int site = 0;
  std::int16_t actor = 0;
  std::int8_t lane = whole_warp;
  bool writes = false;
  std::uint16_t bytes = 0;  ///< A mask, within a chunk of memory.
};

class Timeline {
 public:
  /// `warps` is how many its cluster has.
  Timeline(int cluster, int warp, int warps)
      : cluster_(cluster), first_actor_(warp * streams_per_warp), warps_(warps) {
    now_.fill(1);
  }

  [[nodiscard]] Access access(Stream stream, int lane, int site) const;
  [[nodiscard]] Stamp now(Stream stream) const { return now_.at(index(stream)); }
  [[nodiscard]] Stamp done(Stream stream) const { return done_.at(index(stream)); }

  /// Closes a group of asynchronous work.
  void commit(Stream stream) { ++now_.at(index(stream)); }
  /// All but the newest `pending` groups are over, for the lanes that started them.
  void wait(Stream stream, Stamp pending);
  /// Each lane learns what the others know.
  void sync_lanes();
  /// What another warp learns by synchronising with this one.
  Clock release();
  /// The same, without the plain accesses that it has not waited for.
  [[nodiscard]] Clock known() const;
  /// As `release`, once the products started so far are over.
  Clock release_after_products();
  /// As `known`, once the copies started so far are over. They become a group.
  Clock after_copies();
  void acquire(const Clock& clock) { seen_.join(clock); }

  /// An acq_rel atomic add by `lane`: joins its clock with the counter's. The warp's other lanes
  /// get that clock at their next sync_warp.
  void count_in(int lane, Clock& counter);
  void wait_for_prior_grids(Lanes lanes) { have_waited_.mask |= lanes.mask; }

  /// fence.proxy.async: orders the generic-proxy accesses that the warp knows of before those of
  /// TMA and the tensor cores. It reaches only the warp's own CTA, which has `block_warps`.
  void fence_proxy(int block_warps);
  /// tcgen05.fence::after_thread_sync: only it lets a synchronisation order accesses to TMEM.
  void fence_tensor() { seen_in_tensor_ = seen_; }

  /// Whether `earlier` is over when this warp makes or starts `later`.
  [[nodiscard]] bool follows(const Access& earlier, const Access& later) const;
  [[nodiscard]] bool follows_in_global(int cluster, const Access& earlier,
                                       const Access& later) const;
  [[nodiscard]] bool follows_prior_grids(const Access& access) const;
  [[nodiscard]] bool follows_in_tensor(const Access& earlier, const Access& later) const;
  /// Whether `earlier` needs no proxy fence before TMA or a tensor core makes `later`, or has one.
  [[nodiscard]] bool is_fenced(const Access& earlier, const Access& later) const;

 private:
  static std::size_t index(Stream stream) { return static_cast<std::size_t>(stream); }
  [[nodiscard]] int actor(Stream stream) const { return first_actor_ + static_cast<int>(stream); }

  int cluster_;
  int first_actor_;
  int warps_;
  std::array<Stamp, streams_per_warp> now_{};
  std::array<Stamp, streams_per_warp> done_{};
  Clock seen_;
  Clock seen_in_tensor_;
  Clock counted_;  ///< What only `counting_lane_` knows so far.
  std::optional<int> counting_lane_;
  Lanes have_waited_;
};

}  // namespace mmagen::sim
