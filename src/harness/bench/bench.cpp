#include "harness/bench/bench.hpp"

#include <nlohmann/json.hpp>

#include "harness/bench/peer.hpp"
#include "harness/bench/rotation.hpp"
#include "spec/write.hpp"

namespace mmagen {
namespace {

/// Rows that race each other.
using Lineup = std::vector<BenchRow*>;

/// A key that is equal for rows that compute the same thing on the same data.
std::string product_of(const BenchRow& row) {
  nlohmann::ordered_json json = to_json(row.spec);
  for (const char* key : {"name", "target", "shape", "tuning", "unsupported"}) json.erase(key);
  return formatted("{} {} {}", json.dump(), row.shape, row.batches);
}

std::vector<Lineup> lineups_of(std::vector<BenchRow>& rows) {
  std::vector<Lineup> lineups;
  std::map<std::string, std::size_t> places;
  for (BenchRow& row : rows) {
    const auto [place, is_new] = places.try_emplace(product_of(row), lineups.size());
    if (is_new) lineups.emplace_back();
    lineups[place->second].push_back(&row);
  }
  return lineups;
}

/// Does `work` unless the row has failed, and keeps what makes it fail.
void attempt(BenchRow& row, const std::function<void()>& work) {
  try {
    if (!row.failure) work();
  } catch (const Error& error) {
    row.failure = error;
  }
}

/// No kernel of mmagen's has run since the GPU was last seen to work.
void blame_any_fault_on(const Peer& peer, Arena& arena) {
  try {
    arena.require_alive();
  } catch (const Error&) {
    fail(Exit::environment, "{}, before mmagen's kernel ran (--no-peer leaves it out){}",
         peer_faulted, peer.remarks.empty() ? "" : ": " + peer.remarks.front());
  }
}

/// `times` starts with those of the peer's kernels.
std::optional<PeerTime> time_of(const Peer& peer, std::span<const double> times) {
  if (peer.kernels.empty()) return std::nullopt;
  const std::span own = times.first(peer.kernels.size());
  const auto best = static_cast<std::size_t>(std::ranges::min_element(own) - own.begin());
  return PeerTime{peer.kernels[best].name, own[best], peer.computes == Computes::plain_product,
                  peer.difference, peer.weight_bytes};
}

void run_lineup(const Lineup& lineup, Arena& arena, CompileQueue& queue, const Pace& pace,
                Peers peers) {
  const BenchRow& first = *lineup.front();
  arena.require_alive();
  const Gemm gemm(first.spec);
  const Workload workload(gemm, first.shape, first.batches, arena,
                          rotation_bytes_for(arena, gemm, 1, lineup.size() + 1));
  const Peer peer = peers == Peers::raced ? choose_peer(workload) : Peer{};
  blame_any_fault_on(peer, arena);
  const bool is_sparse = first.spec.request.sparsity != Sparsity::dense;
  const Peer dense =
      is_sparse && peers == Peers::raced ? choose_peer(workload, Zeros::multiplied) : Peer{};
  blame_any_fault_on(dense, arena);
  Lineup starters;
  std::vector<Contestant> contestants;
  for (BenchRow* row : lineup) {
    attempt(*row, [&] {
      arena.require_alive();
      const Built& built = queue.get(row->spec);
      const Contestant ours = workload.enter(built.module, built.compiled.binary);
      workload.check(ours);
      if (const std::string slow = built.slowness(); !slow.empty()) row->remarks.push_back(slow);
      if (workload.is_padded()) row->remarks.emplace_back("strides padded to the alignment");
      row->rotation_bytes = workload.lap_bytes();
      if (const std::string text = remark_on_rotation(row->rotation_bytes); !text.empty())
        row->remarks.push_back(text);
      starters.push_back(row);
      contestants.push_back(ours);
    });
  }
  if (starters.empty()) return;
  arena.require_alive();
  for (const Peer* each : {&peer, &dense})
    contestants.insert(contestants.end(), each->kernels.begin(), each->kernels.end());
  const std::vector<double> times = race(contestants, workload, pace);
  for (std::size_t i = 0; i < starters.size(); ++i) {
    starters[i]->microseconds = times[i];
    starters[i]->peer = time_of(peer, std::span(times).subspan(starters.size()));
    starters[i]->dense_peer = time_of(dense, std::span(times).last(dense.kernels.size()));
    for (const Peer* each : {&peer, &dense})
      std::ranges::copy(each->remarks, std::back_inserter(starters[i]->remarks));
    // Checked again, in case a kernel leaves its workspace unfit for the next launch.
    attempt(*starters[i], [&] { workload.check(contestants[i]); });
  }
}

}  // namespace

void bench(std::vector<BenchRow>& rows, Arena& arena, CompileQueue& queue, const Pace& pace,
           const std::function<void(const BenchRow&)>& finished, Peers peers) {
  const std::vector<Lineup> lineups = lineups_of(rows);
  std::vector<Spec> specs;
  for (const Lineup& lineup : lineups)
    std::ranges::transform(lineup, std::back_inserter(specs), &BenchRow::spec);
  queue.expect(specs);
  for (const Lineup& lineup : lineups) {
    try {
      run_lineup(lineup, arena, queue, pace, peers);
    } catch (const Error& error) {
      for (BenchRow* row : lineup) row->failure = row->failure.value_or(error);
    }
    for (const BenchRow* row : lineup) finished(*row);
  }
}

}  // namespace mmagen
