#include "cli/timed_inputs.hpp"

#include "cli/messages.hpp"
#include "harness/bench/bench.hpp"

namespace mmagen::cli {

Inputs timed_inputs(const Options& options) {
  Inputs inputs = read_inputs(options);
  const auto is_possible = [&](const auto& each) { return complaint_about(inputs, each).empty(); };
  const auto is_unreadable = [](const auto& each) {
    return std::holds_alternative<UnreadableSpec>(each);
  };
  if (std::ranges::any_of(inputs.results, is_unreadable) ||
      std::ranges::none_of(inputs.results, is_possible))
    resolutions_of(inputs, options, Stubs::refused);
  for (const Spec& spec : inputs.specs) {
    if (spec.op != Op::gemm)
      fail(Exit::usage, "only a gemm is timed, and {} is not one", spec.name);
    if (spec.targets.size() > 1)
      fail(Exit::usage, "{} has several targets; choose one with --target", spec.name);
  }
  if (options.batches != 1 &&
      std::ranges::none_of(inputs.specs, [](const Spec& each) { return each.gemm.batched; }))
    fail(Exit::usage, "--batch is for a batched gemm");
  for (const auto& result : inputs.results) {
    if (!is_possible(result)) warn(complaint_about(inputs, result));
  }
  return inputs;
}

std::vector<GemmShape> timed_shapes(const Options& options, const Spec& spec) {
  std::vector<GemmShape> shapes;
  if (options.suite) shapes.assign(suite_shapes.begin(), suite_shapes.end());
  if (!options.suite || !options.shapes.empty())
    std::ranges::copy(shapes_of(options, spec, {4096, 4096, 4096}), std::back_inserter(shapes));
  for (const GemmShape& shape : shapes) {
    if (std::min({shape.m, shape.n, shape.k}) == 0)
      fail(Exit::usage, "{} has no work to time", shape);
    require_testable(shape, batches_of(options, spec));
  }
  return shapes;
}

Spec sized_for(const Options& options, Spec spec, const GemmShape& shape) {
  std::string constants = options.fix.empty() && options.layers ? "nk" : options.fix;
  if (constants == "none") constants.clear();
  for (const auto& [axis, fixed, size] : {std::tuple{'m', &spec.request.m, shape.m},
                                          {'n', &spec.request.n, shape.n},
                                          {'k', &spec.request.k, shape.k}}) {
    if (*fixed || contains(constants, axis)) *fixed = static_cast<int>(size);
  }
  return spec;
}

int batches_of(const Options& options, const Spec& spec) {
  return spec.gemm.batched ? options.batches : 1;
}

Separation separation_of(const Options& options) {
  return options.back_to_back ? Separation::none : Separation::small_kernel;
}

CompileQueue queue_for(const Options& options, const CudaDevice& gpu) {
  const CompileOptions how{.route = options.route(), .gpu = &gpu.target()};
  return CompileQueue(
      [how, &gpu](const ir::Module& module) {
        require_runs_on(*module.target, gpu);
        return compile({module}, how);
      },
      options.jobs);
}

}  // namespace mmagen::cli
