#include "harness/bench/small_kernel.hpp"

#include "generate/compile.hpp"
#include "ir/builder.hpp"

namespace mmagen {

Turn small_kernel(Gpu& gpu) {
  const Target& target = gpu.target();
  const int wave = target.waves.front();
  const std::string name = "small_kernel";
  ir::Builder empty({.name = name, .side = ir::Side::kernel, .launch = {.threads = wave}});
  const ir::Module module{.name = name,
                          .target = &target,
                          .min_ptx = target.min_ptx,
                          .wave = wave,
                          .kernels = {empty.finish()}};
  const Owned loaded = gpu.module_of(compile({module}, {}).binary);
  const Launchable kernel{gpu.driver().find_kernel(loaded.get(), name),
                          static_cast<unsigned>(wave)};
  return [loaded, kernel, &gpu] { gpu.driver().launch(kernel, 1, {}, gpu.stream()); };
}

}  // namespace mmagen
