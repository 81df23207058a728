#include <unistd.h>
#include <cstdlib>

#include "cli/commands/commands.hpp"
#include "cli/inputs.hpp"
#include "cli/messages.hpp"
#include "cli/progress.hpp"
#include "harness/run.hpp"
#include "support/system/files.hpp"

namespace mmagen::cli {
namespace {

/// Split-K depends on the number of SMs, and a result should not depend on the host's cores.
constexpr int h100_multiprocessors = 132;

/// The flag that names the array: --scale-a.
std::string flag_of(Role role) { return replace_all(formatted("--{}", role), "_", "-"); }

struct RunArguments {
  SpecOptions specs;
  std::map<Role, std::string> arrays;  ///< Empty where none is given.
  std::string zero_a;
  std::string zero_b;
  std::string offset_b;
  std::string g_idx;
  std::map<Role, std::string> global_scales;  ///< By input: a number or a file, or empty.
  std::string group_ends, group_rows, a_rows, d_rows;
  std::optional<unsigned> d_row_count;
  std::string bias;
  std::string scale_d;
  std::vector<std::string> inputs, saves;  ///< Each is NAME=FILE.
  std::optional<double> alpha;
  std::optional<double> beta;
  DeviceOptions device;
  BuildOptions build;
  OutputOptions output;
};

void declare(Flags& flags, RunArguments& options) {
  options.specs.add_to(flags);
  const auto add_input = [&](const std::string& flag, std::string* path, const std::string& help) {
    flags.add(flag, path, "FILE", help).not_empty().reads();
  };
  for (const auto& [role, help] : {std::pair{Role::a, "M x K; a sparse A with its zeros"},
                                   {Role::b, "K x N"},
                                   {Role::c, "M x N; by default, zeros"},
                                   {Role::scale_a, "M blocks x K blocks"},
                                   {Role::scale_b, "K blocks x N blocks"}}) {
    add_input(flag_of(role), &options.arrays[role], help);
  }
  add_input("--zero-a", &options.zero_a, "As --scale-a, for a gemm with zero points");
  add_input("--zero-b", &options.zero_b, "As --scale-b, for a gemm with zero points");
  add_input("--offset-b", &options.offset_b, "As --scale-b, for a gemm with offsets");
  add_input("--g-idx", &options.g_idx, "K: the group of each k, for a gemm with g_idx");
  for (const Role role : {Role::a, Role::b, Role::d}) {
    flags
        .add(formatted("--global-scale-{}", role), &options.global_scales[role], "NUMBER",
             "For a gemm with a global scale; may be a file; by default, 1")
        .not_empty()
        .reads();
  }
  add_input("--group-ends", &options.group_ends, "Where each group of rows, or of K, ends");
  add_input("--group-rows", &options.group_rows, "How many rows count in each masked group");
  add_input("--a-rows", &options.a_rows, "M: the row of A that each row reads, with gather");
  add_input("--d-rows", &options.d_rows, "M: the row of D that each row goes to, with scatter");
  flags.add("--d-row-count", &options.d_row_count, "N", "D's rows, with scatter; by default, M")
      .between(0, max_dimension);
  add_input("--bias", &options.bias, "N, for a gemm with a bias");
  flags
      .add("--input", &options.inputs, "NAME=FILE",
           "An input of the epilogue; one for the launch may be a number")
      .reads();
  flags.add("--save", &options.saves, "NAME=FILE", "Writes a further output of the epilogue")
      .writes();
  flags
      .add("--scale-d", &options.scale_d, "FILE",
           "Writes the scales of a quantised D, as M x blocks")
      .not_empty()
      .writes();
  flags.add("--alpha", &options.alpha, "NUMBER", "For a gemm with alpha; by default, 1");
  flags.add("--beta", &options.beta, "NUMBER",
            "For a gemm with beta; by default, 1 with --c and 0 without");
  options.device.add_on(flags);
  options.device.add_multiprocessors(flags, std::to_string(h100_multiprocessors));
  options.build.add_via(flags);
  options.build.add_jobs(flags);
  options.output.add_output(flags);
}

/// The files that the values of a repeating flag give to some of the `known` names.
std::map<std::string, std::string> files_by_name(std::string_view flag,
                                                 const std::vector<std::string>& values,
                                                 const std::vector<std::string>& known) {
  std::map<std::string, std::string> files;
  for (const std::string& value : values) {
    const std::size_t at = value.find('=');
    if (at == std::string::npos || at + 1 == value.size())
      fail(Exit::usage, "{} takes NAME=FILE, not {}", flag, excerpt(value));
    const std::string name = value.substr(0, at);
    if (!contains(known, name)) {
      fail(Exit::usage, "{} {} does not apply: the epilogue has {}", flag, excerpt(name),
           known.empty() ? "none" : "only " + listing(known, "and"));
    }
    if (!files.emplace(name, value.substr(at + 1)).second)
      fail(Exit::usage, "{} {} is given twice", flag, name);
  }
  return files;
}

void check_flags(const RunArguments& options, const GivenFlags& given) {
  options.device.check(given);
}

void check_streams(const RunArguments& options) {
  std::vector inputs{options.specs.file, options.bias,  options.zero_a,     options.zero_b,
                     options.offset_b,   options.g_idx, options.group_ends, options.group_rows,
                     options.a_rows,     options.d_rows};
  for (const auto& [role, path] : options.arrays) inputs.push_back(path);
  for (const auto& [role, text] : options.global_scales) inputs.push_back(text);
  for (const std::string& each : options.inputs) inputs.push_back(each.substr(each.find('=') + 1));
  if (std::ranges::count(inputs, "-") > 1)
    fail(Exit::usage, "only one input can be standard input");
  if (options.output.path == "-" && isatty(STDOUT_FILENO) != 0)
    fail(Exit::usage, "D is binary, and standard output is a terminal; name a file with -o");
}

/// C and the bias have D's type by default, which is seldom meant where D is narrow.
void warn_of_dtypes_c(std::string_view message) {
  warn(formatted("{}; its type is dtypes.c, which follows dtypes.d unless it is given", message));
}

UserArrays read_arrays(const RunArguments& options, const Resolution& resolution) {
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
    if (path.empty()) continue;
    arrays.try_emplace(role, flag_of(role), path, role == Role::c ? warn_of_dtypes_c : warn);
  }
  return arrays;
}

/// An option that a key of a gemm's spec switches on.
struct Switched {
  std::string flag;
  std::string key;
  bool is_on = false;
  bool is_given = false;
  bool is_required = false;
};

void check_switched(const RunArguments& options, const Spec& spec) {
  const GemmOptions& gemm = spec.gemm;
  const Scaling a = gemm.scale_a.value_or(Scaling{});
  const Scaling b = gemm.scale_b.value_or(Scaling{});
  const auto has_global = [&](Role role) { return !options.global_scales.at(role).empty(); };
  const bool is_masked = gemm.grouping == Grouping::masked;
  const std::vector<Switched> all{
      {"--alpha", "epilogue.alpha", gemm.epilogue.alpha, options.alpha.has_value()},
      {"--beta", "epilogue.beta", gemm.epilogue.beta, options.beta.has_value()},
      {"--bias", "epilogue.bias", gemm.epilogue.bias, !options.bias.empty(), true},
      {"--zero-a", "array of zero points for A", a.has_zero_array, !options.zero_a.empty(), true},
      {"--zero-b", "array of zero points", b.has_zero_array, !options.zero_b.empty(), true},
      {"--offset-b", "scale.b.offset", b.has_offsets, !options.offset_b.empty(), true},
      {"--g-idx", "weights.g_idx", gemm.weights.has_g_idx, !options.g_idx.empty(), true},
      {"--group-ends", "groups of rows or of K", gemm.is_grouped() && !is_masked,
       !options.group_ends.empty(), true},
      {"--group-rows", "masked groups", is_masked, !options.group_rows.empty(), true},
      {"--a-rows", "gather", gemm.gather, !options.a_rows.empty(), true},
      {"--d-rows", "scatter", gemm.scatter, !options.d_rows.empty(), true},
      {"--d-row-count", "scatter", gemm.scatter, options.d_row_count.has_value()},
      {"--scale-d", "scale.d", gemm.scale_d.has_value(), !options.scale_d.empty()},
      {"--global-scale-d", "scale.d.global", gemm.scale_d && gemm.scale_d->has_global,
       has_global(Role::d)},
      {"--global-scale-a", "scale.a.global", a.has_global, has_global(Role::a)},
      {"--global-scale-b", "scale.b.global", b.has_global, has_global(Role::b)}};
  for (const Switched& each : all) {
    if (each.is_given && !each.is_on)
      fail(Exit::usage, "{} does not apply: {} has no {}", each.flag, spec.name, each.key);
    if (each.is_on && each.is_required && !each.is_given)
      fail(Exit::usage, "{} needs {}", spec.name, each.flag);
  }
}

UserArray number_or_file(const std::string& flag, const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return *end == '\0' ? UserArray(flag, number, warn) : UserArray(flag, text, warn);
}

void read_named_inputs(const RunArguments& options, const Spec& spec, RunInputs& inputs) {
  const std::vector<EpilogueInput>& wanted = spec.gemm.epilogue.inputs;
  const auto files = files_by_name("--input", options.inputs, texts(wanted, &EpilogueInput::name));
  for (const auto& [name, per, type] : wanted) {
    if (!files.contains(name)) fail(Exit::usage, "{} needs --input {}=FILE", spec.name, name);
    const std::string flag = "--input " + name;
    inputs.named.emplace(name, per == Per::launch ? number_or_file(flag, files.at(name))
                                                  : UserArray(flag, files.at(name), warn));
  }
}

RunInputs read_run_inputs(const RunArguments& options, const Resolution& resolution) {
  check_switched(options, resolution.spec);
  if (options.beta.value_or(0) != 0 && options.arrays.at(Role::c).empty())
    fail(Exit::usage, "a --beta other than 0 needs --c");
  RunInputs inputs{.arrays = read_arrays(options, resolution),
                   .is_simulated = options.device.on() == On::sim,
                   .alpha = options.alpha,
                   .beta = options.beta};
  if (!options.bias.empty()) inputs.bias.emplace("--bias", options.bias, warn_of_dtypes_c);
  for (const auto& [array, flag, path] :
       {std::tuple{&inputs.zero_a, "--zero-a", &options.zero_a},
        {&inputs.zero_b, "--zero-b", &options.zero_b},
        {&inputs.offset_b, "--offset-b", &options.offset_b},
        {&inputs.g_idx, "--g-idx", &options.g_idx},
        {&inputs.group_sizes, "--group-ends", &options.group_ends},
        {&inputs.group_sizes, "--group-rows", &options.group_rows},
        {&inputs.a_rows, "--a-rows", &options.a_rows},
        {&inputs.d_rows, "--d-rows", &options.d_rows}}) {
    if (!path->empty()) array->emplace(flag, *path, warn);
  }
  inputs.d_row_count = options.d_row_count;
  for (const auto& [role, text] : options.global_scales) {
    if (!text.empty())
      inputs.global_scales.emplace(role,
                                   number_or_file(formatted("--global-scale-{}", role), text));
  }
  read_named_inputs(options, resolution.spec, inputs);
  return inputs;
}

Exit execute(const RunArguments& options) {
  check_streams(options);
  const std::vector<Resolution> resolutions = inputs_with_one_target(options.specs);
  if (resolutions.size() > 1) fail(Exit::usage, "run takes one spec; choose with --name");
  const Resolution& resolution = resolutions.front();
  auto saved = files_by_name("--save", options.saves,
                             texts(resolution.spec.gemm.epilogue.outputs, &EpilogueOutput::name));
  if (!options.scale_d.empty()) saved["scale_d"] = options.scale_d;
  for (const auto& [name, path] : saved) {
    if (path == "-") fail(Exit::usage, "standard output is for D; {} needs a file", name);
  }
  const PreparedRun prepared = prepare_run(resolution, read_run_inputs(options, resolution));

  const std::int64_t multiplies =
      options.device.on() == On::sim ? simulated_multiplies(prepared.shape, prepared.batches) : 0;
  Runner runner(options.device.on(), options.build.route(),
                {.seed = options.device.seed,
                 .jobs = options.build.jobs,
                 .multiprocessors = options.device.multiprocessors == 0
                                        ? h100_multiprocessors
                                        : static_cast<int>(options.device.multiprocessors),
                 .count_multiplies = progress_of("simulating", multiplies)});
  const ir::Module module = module_for(resolution);
  write_output(options.output.path,
               npy_of(prepared.run(module, runner.load(module)), prepared.has_batch_axis));
  for (const auto& [name, path] : saved)
    write_output(path, npy_of(prepared.output(name), prepared.has_batch_axis));
  return Exit::done;
}

}  // namespace

Command run_command() {
  return make_command<RunArguments>({"run", "Runs the kernel on matrices in .npy files",
                                     "--spec gemm.json --a a.npy --b b.npy -o d.npy"},
                                    declare, execute, check_flags);
}

}  // namespace mmagen::cli
