// Gets a module ready to run, on the simulator or the GPU.
#pragma once

#include "generate/compile.hpp"
#include "gpu/gpu.hpp"
#include "harness/data/gemm_shape.hpp"
#include "sim/simulator.hpp"

namespace mmagen {

enum class On : std::uint8_t { sim, gpu };
constexpr auto spellings(On /*tag*/) { return names("sim", "gpu"); }

/// Fails unless code for `target` runs on `gpu`.
void require_runs_on(const Target& target, const Gpu& gpu);

/// Compiles the module and loads its kernels.
void load_module(const ir::Module& module, Route route, Gpu& gpu);

/// About how many multiplications the simulator makes for one product, with its tiles' padding.
/// Refuses a shape that would take too long, and names a smaller one.
std::int64_t simulated_multiplies(const GemmShape& shape, int batches = 1);

/// The device that a command line names.
class Runner {
 public:
  Runner(On on, Route route, sim::SimulatorOptions options = {})
      : on_(on), route_(route), options_(std::move(options)) {}

  /// The device stays valid until the next call, and `module` must too.
  Device& load(const ir::Module& module);
  [[nodiscard]] std::string name() const;
  /// What the simulator has counted, as a clause to append; empty if there is nothing to say.
  [[nodiscard]] std::string remarks() const;

 private:
  On on_;
  Route route_;
  sim::SimulatorOptions options_;
  std::unique_ptr<Gpu> gpu_;
  std::unique_ptr<sim::Simulator> simulator_;
};

}  // namespace mmagen
