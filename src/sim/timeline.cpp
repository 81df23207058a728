#include "sim/timeline.hpp"

#include <algorithm>

namespace mmagen::sim {

void Clock::raise(int actor, Stamp stamp) {
  const auto index = static_cast<std::size_t>(actor);
  if (index >= stamps_.size()) stamps_.resize(index + 1);
  stamps_[index] = std::max(stamps_[index], stamp);
}

void Clock::join(const Clock& other) {
  stamps_.resize(std::max(stamps_.size(), other.stamps_.size()));
  for (std::size_t i = 0; i < other.stamps_.size(); ++i)
    stamps_[i] = std::max(stamps_[i], other.stamps_[i]);
}

Access Timeline::access(Stream stream, int lane, int site) const {
  return {now(stream), site, static_cast<std::int16_t>(actor(stream)),
          static_cast<std::int8_t>(lane)};
}

void Timeline::wait(Stream stream, Stamp pending) {
  Stamp& over = done_.at(index(stream));
  if (now(stream) > pending) over = std::max(over, now(stream) - 1 - pending);
  if (stream == Stream::product) seen_.raise(actor(stream), over);
}

Clock Timeline::release() {
  commit(Stream::plain);
  wait(Stream::plain, 0);
  Clock clock = seen_;
  for (int i = 0; i < streams_per_warp; ++i)
    clock.raise(first_actor_ + i, done(static_cast<Stream>(i)));
  return clock;
}

Clock Timeline::release_after_products() {
  Clock clock = release();
  clock.raise(actor(Stream::product), now(Stream::product));
  commit(Stream::product);
  return clock;
}

void Timeline::fence_proxy() {
  done_.at(index(Stream::fenced)) = now(Stream::plain);
  commit(Stream::plain);
  for (int plain = 0; plain < warps_ * streams_per_warp; plain += streams_per_warp)
    seen_.raise(plain + static_cast<int>(Stream::fenced), seen_.at(plain));
}

bool Timeline::follows(const Access& earlier, const Access& later) const {
  if (seen_.at(earlier.actor) >= earlier.stamp) return true;
  const int stream = earlier.actor - first_actor_;
  if (stream < 0 || stream >= streams_per_warp || earlier.lane != later.lane) return false;
  return earlier.actor == actor(Stream::plain) ||
         done(static_cast<Stream>(stream)) >= earlier.stamp;
}

bool Timeline::follows_in_tensor(const Access& earlier, const Access& later) const {
  // Loads and stores wait for themselves, and a thread's products run in order.
  return earlier.actor == actor(Stream::tensor) || earlier.actor == later.actor ||
         seen_in_tensor_.at(earlier.actor) >= earlier.stamp;
}

bool Timeline::is_fenced(const Access& write, const Access& later) const {
  const bool is_plain =
      write.actor < warps_ * streams_per_warp && write.actor % streams_per_warp == 0;
  if (!is_plain) return true;
  Access fence = write;
  fence.actor = static_cast<std::int16_t>(write.actor + static_cast<int>(Stream::fenced));
  return follows(fence, later);
}

}  // namespace mmagen::sim
