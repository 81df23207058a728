#include "cli/inputs.hpp"
#include "harness/on_gpu.hpp"
#include "harness/verify_gemm.hpp"
#include "harness/verify_instruction.hpp"
#include "support/files.hpp"

namespace mmagen::cli {

Exit verify_command(const Options& options) {
  const std::vector<Resolution> resolutions = inputs_with_one_target(options);
  std::vector<std::vector<GemmShape>> shapes;
  for (const Resolution& resolution : resolutions) {
    const Spec& spec = resolution.spec;
    if (resolution.target().vendor() != Vendor::nvidia)
      fail(Exit::environment, "--on gpu runs only NVIDIA's targets, not {}", resolution.target());
    if (spec.op != Op::gemm && !options.shapes.empty())
      fail(Exit::usage, "--shape is for a gemm, and {} is not one", spec.name);
    shapes.push_back(shapes_of(options, spec, ragged_shape));
  }
  CudaDevice gpu;
  std::string report;
  for (std::size_t i = 0; i < resolutions.size(); ++i) {
    const Resolution& resolution = resolutions[i];
    const ir::Module module = module_for(resolution);
    load_module(module, options.route(), gpu);
    for (const GemmShape& shape : shapes[i]) {
      const std::string subject = formatted("{} on {}", module.name, gpu.name());
      try {
        report += formatted("{}: ok; {}\n", subject,
                            module.launcher ? verify_gemm(resolution.spec, module, shape, gpu)
                                            : verify_instruction(resolution, module, gpu));
      } catch (const Error& error) {
        fail(error.status(), "{}, {}: {}", subject, shape, error.what());
      }
    }
  }
  write_output(options.output, report);
  return Exit::done;
}

}  // namespace mmagen::cli
