// Which accesses to memory a warp knows to be over: vector clocks.
//
// Each stream of each warp is an actor, and so is each barrier that TMA reports to. An access has
// its actor's current stamp. Asynchronous work stays ahead of every clock until a wait brings its
// stamp in, so it counts as running for as long as the program allows, whatever the order of warps.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "support/enum_names.hpp"

namespace mmagen::sim {

enum class Stream : std::uint8_t {
  plain,
  fenced,  ///< No access has it: it counts the plain stamps that a proxy fence has followed.
  copy,
  tma_store,
  product,
  tensor,
};
constexpr auto spellings(Stream /*tag*/) {
  return names("access", "fence", "asynchronous copy", "TMA store", "product", "tensor access");
}
constexpr int streams_per_warp = static_cast<int>(spellings(Stream{}).size());

using Stamp = std::uint32_t;

class Clock {
 public:
  [[nodiscard]] Stamp at(int actor) const {
    return static_cast<std::size_t>(actor) < stamps_.size()
               ? stamps_[static_cast<std::size_t>(actor)]
               : 0;
  }
  void raise(int actor, Stamp stamp);
  void join(const Clock& other);

 private:
  std::vector<Stamp> stamps_;
};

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
  /// `warps` is how many the cluster has.
  Timeline(int warp, int warps) : first_actor_(warp * streams_per_warp), warps_(warps) {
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
  void sync_lanes() { seen_ = release(); }
  /// What another warp learns by synchronising with this one.
  Clock release();
  /// The same, once the products started so far are over.
  Clock release_after_products();
  void acquire(const Clock& clock) { seen_.join(clock); }

  /// Makes the plain stores that the warp knows of visible to TMA and the tensor cores.
  void fence_proxy();
  /// Tensor memory follows a synchronisation only after a fence.
  void fence_tensor() { seen_in_tensor_ = seen_; }

  /// Whether `earlier` is over when this warp makes or starts `later`.
  [[nodiscard]] bool follows(const Access& earlier, const Access& later) const;
  [[nodiscard]] bool follows_in_tensor(const Access& earlier, const Access& later) const;
  /// Whether TMA and the tensor cores see what `write` wrote.
  [[nodiscard]] bool is_fenced(const Access& write, const Access& later) const;

 private:
  static std::size_t index(Stream stream) { return static_cast<std::size_t>(stream); }
  [[nodiscard]] int actor(Stream stream) const { return first_actor_ + static_cast<int>(stream); }

  int first_actor_;
  int warps_;
  std::array<Stamp, streams_per_warp> now_{};
  std::array<Stamp, streams_per_warp> done_{};
  Clock seen_;
  Clock seen_in_tensor_;
};

}  // namespace mmagen::sim
