#include "harness/run.hpp"

#include <unistd.h>

#include "cli/inputs.hpp"
#include "cli/messages.hpp"
#include "cli/progress.hpp"
#include "support/files.hpp"

namespace mmagen::cli {
namespace {

void check_streams(const Options& options) {
  const auto is_standard = [](const auto& array) { return array.second == "-"; };
  if (std::ranges::count_if(options.arrays, is_standard) + (options.spec == "-" ? 1 : 0) > 1)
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

}  // namespace

Exit run_command(const Options& options) {
  check_streams(options);
  const std::vector<Resolution> resolutions = inputs_with_one_target(options);
  if (resolutions.size() > 1) fail(Exit::usage, "run takes one spec; choose with --name");
  const Resolution& resolution = resolutions.front();
  const PreparedRun prepared = prepare_run(resolution, read_arrays(options, resolution));

  const std::int64_t multiplies =
      options.device() == On::sim ? simulated_multiplies(prepared.shape) : 0;
  Runner runner(options.device(), options.route(),
                {.seed = options.seed,
                 .jobs = options.jobs,
                 .count_multiplies = progress_of("simulating", multiplies)});
  const ir::Module module = module_for(resolution);
  write_output(options.output, npy_of(prepared.run(module, runner.load(module))));
  return Exit::done;
}

}  // namespace mmagen::cli
