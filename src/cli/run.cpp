#include "harness/run.hpp"

#include <unistd.h>

#include "cli/inputs.hpp"
#include "cli/messages.hpp"
#include "cli/progress.hpp"
#include "support/files.hpp"

namespace mmagen::cli {
namespace {

/// How K is split depends on the device, and a result should not depend on the host's cores.
constexpr int h100_multiprocessors = 132;

void check_streams(const Options& options) {
  const auto is_standard = [](const auto& array) { return array.second == "-"; };
  if (std::ranges::count_if(options.arrays, is_standard) +
          std::ranges::count(std::array{options.spec, options.bias}, "-") >
      1)
    fail(Exit::usage, "only one input can be standard input");
  if (options.output == "-" && isatty(STDOUT_FILENO) != 0)
    fail(Exit::usage, "D is binary, and standard output is a terminal; name a file with -o");
}

UserArrays read_arrays(const Options& options, const Resolution& resolution) {
  for (const auto& [role, path] : options.arrays) {
    const Need need = need_for(resolution, role);
    if (need == Need::required && path.empty())
      fail(Exit::usage, "{} needs {}", resolution.spec.name, flag_of(role));
    if (need == Need::unused && !path.empty()) {
      fail(Exit::usage, "{} does not apply: {} has no {}", flag_of(role), resolution.spec.name,
           role == Role::c ? "C" : "such scales");
    }
  }
  UserArrays arrays;
  for (const auto& [role, path] : options.arrays) {
    if (!path.empty()) arrays.try_emplace(role, flag_of(role), path, warn);
  }
  return arrays;
}

RunInputs read_run_inputs(const Options& options, const Resolution& resolution) {
  const Spec& spec = resolution.spec;
  const Epilogue& epilogue = spec.gemm.epilogue;
  for (const auto& [key, has, given] :
       {std::tuple{"alpha", epilogue.alpha, options.alpha.has_value()},
        {"beta", epilogue.beta, options.beta.has_value()},
        {"bias", epilogue.bias, !options.bias.empty()}}) {
    if (given && !has)
      fail(Exit::usage, "--{0} does not apply: {1} has no epilogue.{0}", key, spec.name);
  }
  if (epilogue.bias && options.bias.empty()) fail(Exit::usage, "{} needs --bias", spec.name);
  if (options.beta.value_or(0) != 0 && options.arrays.at(Role::c).empty())
    fail(Exit::usage, "a --beta other than 0 needs --c");
  RunInputs inputs{
      .arrays = read_arrays(options, resolution), .alpha = options.alpha, .beta = options.beta};
  if (epilogue.bias) inputs.bias.emplace("--bias", options.bias, warn);
  return inputs;
}

}  // namespace

Exit run_command(const Options& options) {
  check_streams(options);
  const std::vector<Resolution> resolutions = inputs_with_one_target(options);
  if (resolutions.size() > 1) fail(Exit::usage, "run takes one spec; choose with --name");
  const Resolution& resolution = resolutions.front();
  const PreparedRun prepared = prepare_run(resolution, read_run_inputs(options, resolution));

  const std::int64_t multiplies =
      options.device() == On::sim ? simulated_multiplies(prepared.shape, prepared.batches) : 0;
  Runner runner(
      options.device(), options.route(),
      {.seed = options.seed,
       .jobs = options.jobs,
       .multiprocessors = options.multiprocessors == 0 ? h100_multiprocessors
                                                       : static_cast<int>(options.multiprocessors),
       .count_multiplies = progress_of("simulating", multiplies)});
  const ir::Module module = module_for(resolution);
  write_output(options.output,
               npy_of(prepared.run(module, runner.load(module)), prepared.has_batch_axis));
  return Exit::done;
}

}  // namespace mmagen::cli
