#include "harness/on_gpu.hpp"

namespace mmagen {

void require_runs_on(const Target& target, const CudaDevice& gpu) {
  if (target.covers(gpu.target())) return;
  fail(Exit::environment, "code for {} does not run on this GPU, {} ({})", target, gpu.name(),
       gpu.target());
}

void load_module(const ir::Module& module, Route route, CudaDevice& gpu) {
  require_runs_on(*module.target, gpu);
  gpu.load(compile({module}, {.route = route, .gpu = &gpu.target()}).binary);
}

}  // namespace mmagen
