#include "harness/peer.hpp"

#include "harness/race.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

constexpr Pace heat_pace{1000, 6};

std::vector<Contestant> qualified(const Workload& workload, Peer& peer) {
  const std::optional<GemmProblem> problem = workload.problem(peer.computes);
  if (!problem) return {};
  std::vector<Contestant> kernels;
  try {
    kernels = workload.arena().peers(*problem);
  } catch (const Error& error) {
    add_once(peer.remarks, std::string(error.what()));
  }
  std::erase_if(kernels, [&](const Contestant& kernel) {
    try {
      workload.check(kernel, peer.computes);
      return false;
    } catch (const Error& error) {
      if (error.status() == Exit::wrong_result)
        add_once(peer.remarks, formatted("{} is left out: {}", kernel.name, error.what()));
      return true;
    }
  });
  return kernels;
}

}  // namespace

Peer choose_peer(const Workload& workload) {
  Peer peer;
  std::vector<Contestant> kernels = qualified(workload, peer);
  if (kernels.empty()) {
    peer.computes = Computes::plain_product;
    kernels = qualified(workload, peer);
  }
  if (kernels.empty()) return peer;
  constexpr double too_close_to_call = 1.02;
  const std::vector<double> times = race(kernels, workload, heat_pace);
  const std::vector<std::size_t> ranks = ranking(times);
  peer.kernels.push_back(kernels[ranks[0]]);
  if (ranks.size() > 1 && times[ranks[1]] < too_close_to_call * times[ranks[0]])
    peer.kernels.push_back(kernels[ranks[1]]);
  return peer;
}

}  // namespace mmagen
