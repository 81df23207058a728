#include "sim/ordering/timeline.hpp"

#include <algorithm>

namespace mmagen::sim {

Access Timeline::access(Stream stream, int lane, int site) const {
  return {now(stream), site, static_cast<std::int16_t>(actor(stream)),
          static_cast<std::int8_t>(lane)};
}

void Timeline::wait(Stream stream, Stamp pending) {
  Stamp& over = done_.at(index(stream));
  if (now(stream) > pending) over = std::max(over, now(stream) - 1 - pending);
  if (stream == Stream::product) seen_.raise(actor(stream), over);
}

void Timeline::sync_lanes() {
  seen_ = release();
  counting_lane_.reset();
}

Clock Timeline::release() {
  commit(Stream::plain);
  wait(Stream::plain, 0);
  return known();
}

Clock Timeline::known() const {
  Clock clock = seen_;
  if (counting_lane_) clock.join(counted_);
  clock.after_prior_grids |= !have_waited_.empty();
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

Clock Timeline::after_copies() {
  Clock clock = known();
  clock.raise(actor(Stream::copy), now(Stream::copy));
  commit(Stream::copy);
  return clock;
}

void Timeline::count_in(int lane, Clock& counter) {
  if (counting_lane_ != lane) counted_ = {};
  counting_lane_ = lane;
  counted_.join(seen_);
  counted_.raise(actor(Stream::count), now(Stream::count));
  commit(Stream::count);
  counter.join(counted_.leaving(cluster_));
  counted_.join(counter.entering(cluster_));
}

void Timeline::fence_proxy(int block_warps) {
  done_.at(index(Stream::fenced)) = now(Stream::plain);
  done_.at(index(Stream::fenced_copy)) = done(Stream::copy);
  commit(Stream::plain);
  const int actors = block_warps * streams_per_warp;
  const int first = first_actor_ / actors * actors;
  for (int each = first; each < first + actors; each += streams_per_warp) {
    seen_.raise(sibling_of(each, Stream::fenced), seen_.at(sibling_of(each, Stream::plain)));
    seen_.raise(sibling_of(each, Stream::fenced_copy), seen_.at(sibling_of(each, Stream::copy)));
  }
}

bool Timeline::follows(const Access& earlier, const Access& later) const {
  if (seen_.at(earlier.actor) >= earlier.stamp) return true;
  const int stream = earlier.actor - first_actor_;
  if (stream < 0 || stream >= streams_per_warp || earlier.lane != later.lane) return false;
  return earlier.actor == actor(Stream::plain) ||
         done(static_cast<Stream>(stream)) >= earlier.stamp;
}

bool Timeline::follows_in_global(int cluster, const Access& earlier, const Access& later) const {
  const auto knows = [&](const Clock& clock) {
    const Stamp known =
        cluster == cluster_ ? clock.at(earlier.actor) : clock.at(cluster, earlier.actor);
    return known >= earlier.stamp;
  };
  return (cluster == cluster_ ? follows(earlier, later) : knows(seen_)) ||
         (counting_lane_ == later.lane && knows(counted_));
}

bool Timeline::follows_prior_grids(const Access& access) const {
  const Word lanes = access.lane < 0 ? ~Word{0} : Word{1} << access.lane;
  return seen_.after_prior_grids || (have_waited_.mask & lanes) != 0;
}

bool Timeline::follows_in_tensor(const Access& earlier, const Access& later) const {
  // Loads and stores wait for themselves, and a thread's products run in order.
  return earlier.actor == actor(Stream::tensor) || earlier.actor == later.actor ||
         seen_in_tensor_.at(earlier.actor) >= earlier.stamp;
}

bool Timeline::is_fenced(const Access& earlier, const Access& later) const {
  if (earlier.actor >= warps_ * streams_per_warp) return true;
  const Stream stream = stream_of(earlier.actor);
  if (stream != Stream::plain && stream != Stream::copy) return true;
  Access fence = earlier;
  fence.actor = static_cast<std::int16_t>(
      sibling_of(earlier.actor, stream == Stream::plain ? Stream::fenced : Stream::fenced_copy));
  return follows(fence, later);
}

}  // namespace mmagen::sim
