#include "harness/bench/race.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace mmagen {
namespace {

using Times = std::vector<double>;

/// The most launches in a turn. The card idles while the host captures them, which takes longer
/// than running short ones.
constexpr double most_launches = 256;

double median(Times values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// After round 0 the rounds come in pairs, of which the second is the first backwards. Each pair
/// starts one contestant later.
std::vector<std::size_t> order_of(std::size_t contestants, std::size_t rounds) {
  std::vector<std::size_t> order;
  for (std::size_t round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < contestants; ++i)
      order.push_back(((round + 1) / 2 + (round % 2 == 1 ? i : contestants - 1 - i)) % contestants);
  }
  return order;
}

/// For each round, each contestant's time for one launch and the separator before it.
std::vector<Times> run_rounds(const std::vector<Contestant>& contestants, const Workload& workload,
                              const std::vector<std::size_t>& launches, std::size_t rounds) {
  const std::size_t count = contestants.size();
  const Turn separator = workload.arena().separator();
  std::vector<Turn> turns(count);
  for (std::size_t who = 0; who < count; ++who) {
    turns[who] = [&, who] {
      for (std::size_t i = 0; i < launches[who]; ++i) {
        if (separator) separator();
        contestants[who].launch(workload.copy(i));
      }
    };
  }
  const std::vector<std::size_t> order = order_of(count, rounds);
  const Times taken = workload.arena().time(turns, order);
  std::vector<Times> times(rounds, Times(count));
  for (std::size_t i = 0; i < order.size(); ++i)
    times[i / count][order[i]] = taken[i] / static_cast<double>(launches[order[i]]);
  return times;
}

/// The mean of each pair of rounds, in which a steady drift is the same for everyone. Round 0
/// follows a pause, and does not count.
std::vector<Times> paired(const std::vector<Times>& rounds) {
  std::vector<Times> pairs;
  for (std::size_t round = 1; round + 1 < rounds.size(); round += 2) {
    Times& pair = pairs.emplace_back(rounds[round]);
    std::ranges::transform(pair, rounds[round + 1], pair.begin(),
                           [](double one, double other) { return (one + other) / 2; });
  }
  return pairs;
}

/// The median of each contestant's time relative to its round, times the median round.
Times medians(const std::vector<Times>& rounds) {
  Times levels(rounds.size());
  std::ranges::transform(rounds, levels.begin(), geometric_mean);
  Times result;
  for (std::size_t who = 0; who < rounds.front().size(); ++who) {
    Times relative(rounds.size());
    for (std::size_t i = 0; i < rounds.size(); ++i) relative[i] = rounds[i][who] / levels[i];
    result.push_back(median(relative) * median(levels));
  }
  return result;
}

double separator_microseconds(Arena& arena) {
  const Turn separator = arena.separator();
  if (!separator) return 0;
  constexpr std::size_t turns = 5;
  const Turn many = [&] {
    for (int i = 0; i < most_launches; ++i) separator();
  };
  return median(arena.time({many}, std::vector<std::size_t>(turns, 0))) / most_launches;
}

}  // namespace

std::vector<double> race(const std::vector<Contestant>& contestants, const Workload& workload,
                         const Pace& pace) {
  const auto copies = static_cast<double>(workload.copies());
  std::vector<std::size_t> launches(contestants.size(), 1);
  const Times first = run_rounds(contestants, workload, launches, 1).front();
  Times turns(contestants.size());
  for (std::size_t who = 0; who < contestants.size(); ++who) {
    const double wanted = std::min(pace.turn_microseconds / first[who], most_launches);
    // A multiple of the number of copies, so that no turn starts on what the last left in L2.
    launches[who] = static_cast<std::size_t>(copies * std::max(1.0, std::round(wanted / copies)));
    turns[who] = first[who] * static_cast<double>(launches[who]);
  }
  const double share = std::clamp(pace.turn_microseconds / median(turns), 0.25, 1.0);
  const auto pairs = static_cast<std::size_t>(std::ceil(pace.rounds * share / 2));
  Times times = medians(paired(run_rounds(contestants, workload, launches, 1 + 2 * pairs)));
  const double separator = separator_microseconds(workload.arena());
  constexpr double resolution = 0.01;  // Noise must not make the shortest kernel's time negative.
  for (double& time : times) time = std::max(time - separator, resolution);
  return times;
}

double geometric_mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

std::vector<std::size_t> ranking(const std::vector<double>& values) {
  std::vector<std::size_t> indices(values.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::sort(indices, {}, [&](std::size_t i) { return std::pair{values[i], i}; });
  return indices;
}

}  // namespace mmagen
