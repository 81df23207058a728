// Searches a gemm's plans by timing them.
#pragma once

#include <chrono>

#include "harness/bench/compile_queue.hpp"
#include "harness/bench/workload.hpp"

namespace mmagen {

struct TuneTask {
  TuneTask(Spec its_spec, std::vector<GemmShape> its_shapes, int its_batches);

  Spec untuned;  ///< With one target.
  std::vector<GemmShape> shapes;
  int batches;
  std::vector<Spec> candidates;  ///< Those of every shape, the best guesses first.
};

enum class Verdict : std::uint8_t { ok, refused, spills, wrong, failed };
constexpr auto spellings(Verdict /*tag*/) {
  return names("ok", "refused", "spills", "wrong", "failed");
}

/// One candidate at one shape.
struct Trial {
  const Spec* spec = nullptr;
  GemmShape shape;
  bool is_final = false;
  Verdict verdict = Verdict::ok;
  std::string message;  ///< Unless it is ok.
  // All three are from the same race.
  double microseconds = 0;
  double default_microseconds = 0;
  std::optional<double> peer_microseconds;
  double rotation_bytes = 0;
};

struct TuneOptions {
  /// Once it is spent no heat, a short race of candidates, starts; the first always does.
  std::chrono::duration<double> budget{};
  GemmShape verified_at;  ///< The winner's dynamic sizes when it is verified.
  std::function<void(const Trial&)> log;
  std::function<void(double)> progress;  ///< Told the share that is done.
};

struct TuneResult {
  std::optional<Spec> winner;  ///< Empty if nothing is clearly faster than the default.
  std::size_t tried = 0;
  // Geometric means over the shapes.
  double over_default = 1;
  std::optional<double> over_peer;
};

/// Times the candidates in short heats, races the best few and the default, and verifies the
/// winner. Fails if the default does.
TuneResult tune(const TuneTask& task, Arena& arena, CompileQueue& queue,
                const TuneOptions& options);

}  // namespace mmagen
