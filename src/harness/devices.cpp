#include "harness/devices.hpp"

#include "support/arithmetic.hpp"

namespace mmagen {

void require_runs_on(const Target& target, const Gpu& gpu) {
  if (target.covers(gpu.target())) return;
  fail(Exit::environment, "code for {} does not run on this GPU, {} ({})", target, gpu.name(),
       gpu.target());
}

void load_module(const ir::Module& module, Route route, Gpu& gpu) {
  require_runs_on(*module.target, gpu);
  gpu.load(compile({module}, {.route = route, .gpu = &gpu.target()}).binary);
}

std::int64_t simulated_multiplies(const GemmShape& shape, int batches) {
  const auto padded = [&](const GemmShape& s) {
    return batches * static_cast<double>(round_up(s.m, 128) * round_up(s.n, 128)) *
           static_cast<double>(round_up(std::max<std::int64_t>(s.k, 256), 64));
  };
  constexpr double most = 4096.0 * 4096 * 4096;
  if (padded(shape) <= most) return static_cast<std::int64_t>(padded(shape));
  if (const double each = padded(shape) / batches; each <= most) {
    refuse("too_large", "shape",
           "{} batches of {} are more work than 4096x4096x4096, the simulator's limit; try {}, or "
           "--on gpu",
           batches, shape, static_cast<std::int64_t>(most / each));
  }
  GemmShape smaller = shape;
  while (padded(smaller) / batches > most) {
    std::int64_t& largest = *std::max({&smaller.m, &smaller.n, &smaller.k},
                                      [](const auto* l, const auto* r) { return *l < *r; });
    largest /= 2;
  }
  refuse("too_large", "shape",
         "{} is more work than 4096x4096x4096, the simulator's limit; try {}, or --on gpu", shape,
         smaller);
}

Device& Runner::load(const ir::Module& module) {
  if (on_ == On::sim) return *(simulator_ = std::make_unique<sim::Simulator>(module, options_));
  const Vendor vendor = module.target->vendor();
  if (!gpu_ || gpu_->driver().vendor() != vendor) gpu_ = std::make_unique<Gpu>(vendor);
  load_module(module, route_, *gpu_);
  return *gpu_;
}

std::string Runner::name() const { return gpu_ ? gpu_->name() : "the simulator"; }

std::string Runner::remarks() const {
  if (!simulator_ || simulator_->bank_uses().empty()) return "";
  BankUse all;
  for (const auto& [site, use] : simulator_->bank_uses()) all += use;
  const auto& worst = *std::ranges::max_element(
      simulator_->bank_uses(), {}, [](const auto& each) { return each.second.conflicts; });
  return formatted("; {} bank conflicts in {} passes of shared memory{}", all.conflicts, all.passes,
                   all.conflicts == 0 ? "" : formatted(", most in {}", worst.first));
}

}  // namespace mmagen
