#include "sim/ordering/clock.hpp"

#include <algorithm>

namespace mmagen::sim {
namespace {

void raise_each(std::vector<Stamp>& stamps, const std::vector<Stamp>& to) {
  stamps.resize(std::max(stamps.size(), to.size()));
  for (std::size_t i = 0; i < to.size(); ++i) stamps[i] = std::max(stamps[i], to[i]);
}

}  // namespace

Stamp Clock::at(int other_cluster, int actor) const {
  if (!elsewhere_) return 0;
  const auto found = elsewhere_->find(other_cluster);
  return found == elsewhere_->end() ? 0 : stamp_in(found->second, actor);
}

void Clock::raise(int actor, Stamp stamp) {
  const auto index = static_cast<std::size_t>(actor);
  if (index >= stamps_.size()) stamps_.resize(index + 1);
  stamps_[index] = std::max(stamps_[index], stamp);
}

void Clock::join(const Clock& other) {
  raise_each(stamps_, other.stamps_);
  after_prior_grids |= other.after_prior_grids;
  if (other.elsewhere_ && other.elsewhere_ != elsewhere_) join_elsewhere(other.elsewhere_);
}

bool Clock::covers(const ByCluster& larger, const ByCluster& smaller) {
  return std::ranges::all_of(smaller, [&](const auto& entry) {
    const auto found = larger.find(entry.first);
    return found != larger.end() && found->second.size() >= entry.second.size() &&
           std::equal(entry.second.begin(), entry.second.end(), found->second.begin(),
                      std::less_equal());
  });
}

void Clock::join_elsewhere(const std::shared_ptr<const ByCluster>& other) {
  if (!elsewhere_ || covers(*other, *elsewhere_)) {
    elsewhere_ = other;
  } else if (!covers(*elsewhere_, *other)) {
    ByCluster both = *elsewhere_;
    for (const auto& [cluster, stamps] : *other) raise_each(both[cluster], stamps);
    elsewhere_ = std::make_shared<ByCluster>(std::move(both));
  }
}

Clock Clock::leaving(int cluster) const {
  ByCluster all = elsewhere_ ? *elsewhere_ : ByCluster{};
  raise_each(all[cluster], stamps_);
  Clock clock;
  clock.elsewhere_ = std::make_shared<ByCluster>(std::move(all));
  return clock;
}

Clock Clock::entering(int cluster) const {
  Clock clock = *this;
  if (elsewhere_ && elsewhere_->contains(cluster)) clock.stamps_ = elsewhere_->at(cluster);
  return clock;
}

}  // namespace mmagen::sim
