#include "cli/inputs.hpp"
#include "cli/progress.hpp"
#include "harness/verify/gemm.hpp"
#include "harness/verify/tile.hpp"
#include "support/system/files.hpp"

namespace mmagen::cli {

Exit verify_command(const Options& options) {
  std::vector<Resolution> resolutions = options.device() == On::sim
                                            ? resolved_inputs(options, Stubs::allowed)
                                            : inputs_with_one_target(options);
  std::erase_if(resolutions, [](const Resolution& each) { return each.impossible() != nullptr; });
  if (resolutions.empty()) fail(Exit::refused, "there are only stubs, and nothing to verify");
  std::vector<std::vector<GemmShape>> shapes;
  std::int64_t multiplies = 0;
  for (const Resolution& resolution : resolutions) {
    const Spec& spec = resolution.spec;
    if (spec.op != Op::gemm && !options.shapes.empty())
      fail(Exit::usage, "--shape is for a gemm, and {} is not one", spec.name);
    shapes.push_back(shapes_of(options, spec, ragged_shape(options.device())));
    if (options.device() == On::gpu) continue;
    for (const GemmShape& shape : shapes.back()) multiplies += simulated_multiplies(spec, {shape});
  }
  Runner runner(options.device(), options.route(),
                {.seed = options.seed,
                 .jobs = options.jobs,
                 .multiprocessors = static_cast<int>(options.multiprocessors),
                 .count_multiplies = progress_of("simulating", multiplies)});
  std::string report;
  for (std::size_t i = 0; i < resolutions.size(); ++i) {
    const Resolution& resolution = resolutions[i];
    const ir::Module module = module_for(resolution);
    Device& device = runner.load(module);
    for (const GemmShape& shape : shapes[i]) {
      const std::string subject =
          formatted("{} for {} on {}", module.name, resolution.target(), runner.name());
      GemmTrial trial{shape};
      if (options.device() == On::gpu) trial.repeat = Repeat::always;
      try {
        const std::string checked = module.launcher ? verify_gemm(resolution, module, trial, device)
                                                    : verify_fragments(resolution, module, device);
        report += formatted("{}: ok; {}{}\n", subject, checked, runner.remarks());
      } catch (const Error& error) {
        fail(error.status(), "{}, {}: {}", subject, shape, error.what());
      }
    }
  }
  write_output(options.output, report);
  return Exit::done;
}

}  // namespace mmagen::cli
