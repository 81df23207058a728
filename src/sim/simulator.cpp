#include "sim/simulator.hpp"

#include <mutex>

#include "ir/value.hpp"
#include "sim/cluster.hpp"
#include "sim/fault.hpp"
#include "support/parallel.hpp"

namespace mmagen::sim {
namespace {

/// What cuTensorMapEncodeTiled demands.
void check(const TensorMap& map) {
  const bool aligned =
      map.matrix % 16 == 0 && (map.stride | map.batch_stride) * map.element_bytes % 16 == 0;
  const bool box_fits =
      map.box_rows <= 256 && is_one_of(map.box_cols * map.element_bytes, {32, 64, 128});
  if (!aligned || !box_fits || map.rows < 1 || map.cols < 1)
    fault("a tensor map is misaligned or empty, or its box is too large");
}

}  // namespace

Simulator::Simulator(const ir::Module& module, SimulatorOptions options)
    : target_(*module.target), wave_(module.wave), options_(std::move(options)) {}

int Simulator::multiprocessors() {
  if (options_.multiprocessors != 0) return options_.multiprocessors;
  return 2 * static_cast<int>(std::max(thread_count(options_.jobs), 2U));
}

const Program& Simulator::program_for(const ir::Function& kernel) {
  std::shared_ptr<const Program>& program = programs_[&kernel];
  if (!program) program = std::make_shared<Program>(flatten(kernel, wave_));
  return *program;
}

bool Simulator::prepare(const ir::Function& kernel) {
  std::int64_t bytes = 0;
  for (const Region& region : program_for(kernel).shared) bytes += region.end - region.begin;
  return bytes <= target_.shared_bytes && ir::evaluate(kernel.launch.threads) <= 1024;
}

void Simulator::launch(const ir::Function& kernel, int blocks,
                       const std::vector<Argument>& arguments) {
  const Launch common{program_for(kernel),
                      memory_,
                      arguments,
                      blocks,
                      static_cast<int>(ir::evaluate(kernel.launch.threads)),
                      static_cast<int>(ir::evaluate(kernel.launch.cluster)),
                      options_.count_multiplies};
  ensure(arguments.size() == kernel.parameters.size(), "{} has other parameters", kernel.name);
  if (!prepare(kernel))
    fault("{} needs more shared memory or threads than {} has", kernel.name, target_);
  if (blocks < 1 || blocks % common.cluster_size != 0)
    fault("{} blocks make no whole clusters of {}", blocks, common.cluster_size);
  for (const Argument& argument : arguments) {
    if (const auto* map = std::get_if<TensorMap>(&argument)) check(*map);
  }
  std::mutex mutex;
  const auto run_cluster = [&](std::size_t index) {
    Cluster cluster(common, static_cast<int>(index) * common.cluster_size);
    cluster.run((options_.seed << 32) + index);
    const std::scoped_lock lock(mutex);
    for (std::size_t site = 0; site < cluster.bank_uses.size(); ++site) {
      if (cluster.bank_uses[site].passes != 0)
        bank_uses_[common.program.sites[site]] += cluster.bank_uses[site];
    }
  };
  parallel_for(static_cast<std::size_t>(blocks / common.cluster_size), run_cluster, options_.jobs);
}

}  // namespace mmagen::sim
