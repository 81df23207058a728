#include "sim/simulator.hpp"

#include <mutex>
#include <random>

#include "catalog/features.hpp"
#include "ir/contents.hpp"
#include "ir/meaning.hpp"
#include "ir/value.hpp"
#include "sim/cluster.hpp"
#include "sim/fault.hpp"
#include "support/system/parallel.hpp"

namespace mmagen::sim {
namespace {

/// What cuTensorMapEncodeTiled demands.
void check(const TensorMap& map) {
  const bool unpacks = map.unpacked_bits != 0;
  const std::int64_t bits = unpacks ? map.unpacked_bits : 8 * map.element_bytes;
  const std::int64_t unit = unpacks ? 32 : 16;
  const bool aligned = map.matrix % static_cast<Word>(unit) == 0 &&
                       (map.stride * bits | map.batch_stride * bits) % (8 * unit) == 0 &&
                       (!unpacks || map.cols % 128 == 0);
  const int width = map.box_cols * map.element_bytes;
  const bool box_fits = map.box_rows <= 256 && map.box_cols <= 256 &&
                        (map.swizzles ? is_one_of(width, {32, 64, 128}) : width % 16 == 0);
  if (!aligned || !box_fits || map.rows < 1 || map.cols < 1)
    fault("a tensor map is misaligned or empty, or its box is too large");
}

/// An address in each buffer that the kernel may write.
std::vector<Word> outputs_of(const ir::Function& kernel, const std::vector<Argument>& arguments) {
  std::vector<Word> outputs;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const ir::Variable& parameter = *kernel.parameters[i];
    if (const auto* map = std::get_if<TensorMap>(&arguments[i])) {
      // A window that slides down a matrix starts above it, so this is the map's last row.
      const std::int64_t last = std::max<std::int64_t>(map->batches - 1, 0) * map->batch_stride +
                                (map->rows - 1) * map->stride;
      if (ir::hands_to(kernel, parameter, ir::Meaning::tma_store))
        outputs.push_back(map->matrix + static_cast<Word>(map->bytes_of(last)));
    } else if (parameter.type.pointer == ir::Pointer::to_mutable) {
      outputs.push_back(static_cast<Word>(std::get<std::int64_t>(arguments[i])));
    }
  }
  return outputs;
}

/// Not by std::shuffle, whose order differs between libraries.
std::vector<int> shuffled(int count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<int> order;
  for (int i = 0; i < count; ++i) {
    order.push_back(i);
    std::swap(order.back(), order[random() % order.size()]);
  }
  return order;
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
  const Launch common{
      program_for(kernel),
      memory_,
      arguments,
      blocks,
      static_cast<int>(ir::evaluate(kernel.launch.threads)),
      {static_cast<int>(ir::evaluate(kernel.launch.cluster)), ir::starts_early(kernel),
       [&common](const GlobalAccess& access) { return name_of(common, access); }},
      options_.count_multiplies,
      load_banks(target_)};
  ensure(arguments.size() == kernel.parameters.size(), "{} has other parameters", kernel.name);
  if (!prepare(kernel))
    fault("{} needs more shared memory or threads than {} has", kernel.name, target_);
  if (blocks < 1 || blocks % common.grid.cluster_size != 0)
    fault("{} blocks make no whole clusters of {}", blocks, common.grid.cluster_size);
  for (const Argument& argument : arguments) {
    if (const auto* map = std::get_if<TensorMap>(&argument)) check(*map);
  }
  memory_.begin_launch(outputs_of(kernel, arguments));
  std::vector<int> order = shuffled(blocks / common.grid.cluster_size, options_.seed);
  // Every other launch runs its clusters in reverse, so that a different one arrives last.
  if (launches_[&kernel]++ % 2 != 0) std::ranges::reverse(order);
  std::mutex mutex;
  const auto run_cluster = [&](std::size_t turn) {
    Cluster cluster(common, order[turn] * common.grid.cluster_size);
    cluster.run((options_.seed << 32) + as_size(order[turn]));
    const std::scoped_lock lock(mutex);
    for (std::size_t site = 0; site < cluster.bank_uses.size(); ++site) {
      if (cluster.bank_uses[site].passes != 0)
        bank_uses_[common.program.sites[site]] += cluster.bank_uses[site];
    }
  };
  parallel_for(order.size(), run_cluster, options_.jobs);
}

}  // namespace mmagen::sim
