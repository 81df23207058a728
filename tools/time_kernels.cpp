// Times single kernels on this machine's GPU, for fit_card. docs/performance.md has the method.
//
//   time_kernels TARGET SPECS LAYERS SEED   for each spec, at so many drawn layers
#include <cmath>

#include "harness/bench/compile_queue.hpp"
#include "harness/bench/layers.hpp"
#include "harness/bench/race.hpp"
#include "harness/bench/rotation.hpp"
#include "harness/data/random.hpp"
#include "plan/gemm/tuning_candidates.hpp"
#include "timing.hpp"
#include "tool.hpp"

namespace mmagen {
namespace {

/// The model's best guesses, which it must tell apart, and a few of the rest, which it must not
/// come to prefer.
std::vector<Spec> kernels_to_time(Spec spec, const GemmShape& shape, Random& random) {
  constexpr std::size_t best = 14;
  constexpr std::size_t others = 6;
  std::vector<Tuning> tunings;
  for (const auto& [time, tuning] :
       usual_tunings(spec, *spec.targets.front(), shape.m, shape.n, shape.k))
    add_once(tunings, tuning);
  const auto rest = tunings.begin() + static_cast<std::ptrdiff_t>(std::min(best, tunings.size()));
  std::vector<Tuning> chosen = random.sample(std::vector(rest, tunings.end()), others);
  chosen.insert(chosen.begin(), tunings.begin(), rest);
  std::vector<Spec> specs;
  for (const Tuning& tuning : chosen) specs.emplace_back(spec).tuning = tuning;
  return specs;
}

void time_at(const GemmShape& shape, const std::vector<Spec>& specs, Arena& arena,
             CompileQueue& queue) {
  constexpr Pace pace{1500, 6};
  const Gemm gemm(specs.front());
  const Workload workload(gemm, shape, 1, arena, rotation_bytes_for(arena, gemm, 1, specs.size()));
  std::vector<Contestant> contestants;
  std::vector<Timing> timings;
  for (const Spec& spec : specs) {
    const Built& built = queue.get(spec);
    if (!built.slowness().empty()) continue;
    workload.check(contestants.emplace_back(workload.enter(built.module, built.compiled.binary)));
    timings.push_back({spec.name, shape, spec.tuning});
  }
  for (std::size_t i = 0; const double microseconds : race(contestants, workload, pace)) {
    timings[i].nanoseconds = std::llround(1000 * microseconds);
    std::cout << to_text(timings[i++]) << '\n' << std::flush;
  }
}

void run(const std::vector<std::string>& words) {
  if (words.size() != 4 || find_target(words[0]) == nullptr)
    fail(Exit::usage, "give TARGET SPECS LAYERS SEED");
  GpuArena arena(Separation::small_kernel);
  CompileQueue queue([&](const ir::Module& module) {
    return compile({module}, {.gpu = &arena.device().target()});
  });
  Random random(std::stoul(words[3]));
  std::vector<std::pair<GemmShape, std::vector<Spec>>> races;
  std::vector<Spec> all;
  for (std::uint64_t seed = std::stoul(words[3]);
       const Spec& spec : read_timed_specs(words[1], *find_target(words[0]))) {
    for (const Layer& layer : draw_layers(seed++, std::stoul(words[2]))) {
      races.emplace_back(layer.shape, kernels_to_time(spec, layer.shape, random));
      std::ranges::copy(races.back().second, std::back_inserter(all));
    }
  }
  queue.expect(all);
  std::cout << Timing::heading << '\n';
  for (const auto& [shape, specs] : races) time_at(shape, specs, arena, queue);
}

}  // namespace

}  // namespace mmagen

int main(int argc, char** argv) { return mmagen::run_tool(argc, argv, mmagen::run); }
