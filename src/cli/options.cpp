#include "cli/options.hpp"

#include <CLI/CLI.hpp>
#include <sstream>
#include <utility>

#include "cli/rows.hpp"
#include "cli/usage.hpp"
#include "support/system/files.hpp"
#include "support/version.hpp"

namespace mmagen::cli {
namespace {

constexpr std::string_view examples =
    "  mmagen --spec mma.json -o mma.hpp\n"
    "  mmagen --spec gemm.json --target sm_80,gfx942 -o gemm.c";
constexpr std::string_view exit_statuses =
    "Exit status: 0 done, 1 refused, 2 wrong usage, 3 a tool, the GPU or the output failed,\n"
    "4 a wrong result, 70 a bug in mmagen.";

template <class Enum>
CLI::IsMember one_of() {
  return CLI::IsMember(texts(all_values<Enum>()));
}

std::string not_empty(const std::string& path) { return path.empty() ? "the name is empty" : ""; }

/// Adds the options that several commands share.
class Adder {
 public:
  Adder(CLI::App& app, Options& options) : app_(app), options_(options) {}

  [[nodiscard]] Adder subcommand(const std::string& name, const std::string& summary,
                                 std::string_view example, Command command) const {
    CLI::App& app = *app_.add_subcommand(name, summary);
    app.footer(formatted("Example:\n  mmagen {} {}", name, example));
    app.callback([&options = options_, command] { options.command = command; });
    return {app, options_};
  }

  template <class T>
  CLI::Option* option(const std::string& flag, T& value, const std::string& placeholder,
                      const std::string& help) const {
    return app_.add_option(flag, value, help)->type_name(placeholder)->allow_extra_args(false);
  }

  void targets(const std::string& help) const {
    option("--target", options_.targets, "TARGET", help);
  }

  void spec() const {
    option("--spec", options_.spec, "FILE",
           "A JSON file with one spec or an array of them; - is standard input");
    targets("Replaces the specs' targets: sm_90a, H100, gfx942, native, or a list");
    option("--name", options_.name, "NAME", "Takes one spec of an array");
  }

  void output() const {
    option("-o,--output", options_.output, "FILE",
           "Where the result goes; by default, standard output")
        ->check(not_empty);
  }
  void jobs() const {
    option("-j,--jobs", options_.jobs, "N", "Threads to use; by default, one for each core")
        ->check(CLI::Range(1, 1024).description(""));
  }

  void format(const std::vector<std::string>& formats) const {
    option("--format", options_.format, "FORMAT",
           "By default, what the extension of -o says, or " + formats.front())
        ->check(CLI::IsMember(formats));
  }

  void via() const {
    option("--via", options_.via, "ROUTE",
           "Compile with the linked LLVM (the default), or the source with nvcc or clang")
        ->check(one_of<Route>());
  }

  void family() const {
    option("--family", options_.family, "FAMILY", "Only this family or group")
        ->check(CLI::IsMember(family_names()));
  }

  void rows() const {
    family();
    flag("--variations", options_.variations,
         "Adds the forms that differ only in operands: selectors, swizzles, shapes");
  }

  void on(const std::string& help = "Where to run; by default, the simulator") const {
    option("--on", options_.on, "DEVICE", help)->check(one_of<On>());
    option("--seed", options_.seed, "N",
           "Decides the order in which the simulator runs blocks and warps");
  }

  void multiprocessors(std::string_view by_default) const {
    option("--multiprocessors", options_.multiprocessors, "N",
           formatted("How many the simulated GPU has; by default, {}", by_default))
        ->check(CLI::Range(2, 1024).description(""));
  }

  CLI::Option* flag(const std::string& name, bool& value, const std::string& help) const {
    return app_.add_flag(name, value, help);
  }

 private:
  CLI::App& app_;
  Options& options_;
};

void add_generate(const Adder& root, Options& options) {
  root.spec();
  root.option("--emit", options.emit, "KIND",
              "What to write; by default, what the extension of -o says, or source")
      ->check(one_of<ArtifactKind>());
  root.via();
  root.output();
  root.option("--depfile", options.depfile, "FILE",
              "Also writes a Make rule that says what the output depends on");
  root.flag("--werror", options.werror,
            "Fails and writes nothing if there is a warning, as of spills or serialised wgmma");
  root.jobs();
}

void add_check(const Adder& root) {
  const Adder check = root.subcommand("check", "Says what each target would use, or why it cannot",
                                      "--spec mma.json --target A100,B200", check_command);
  check.spec();
  check.format({"text", "json"});
  check.output();
}

void add_references(const Adder& root) {
  root.subcommand("schema", "Prints the JSON Schema of a spec, for editors", "-o spec.schema.json",
                  schema_command)
      .output();
  const Adder doctor = root.subcommand(
      "doctor", "Shows the tools and the GPU found, and what a missing one would add",
      "--format json", doctor_command);
  doctor.format({"text", "json"});
  doctor.output();
  const Adder manual = root.subcommand("manual", "Prints the man page, or a shell's completions",
                                       "-o mmagen.bash", manual_command);
  manual.format({"man", "bash", "zsh", "fish"});
  manual.output();
}

void add_list(const Adder& root) {
  const Adder list = root.subcommand("list", "Lists the instructions that each target has",
                                     "--target MI300X --family smfmac", list_command);
  list.targets("Only these targets");
  list.rows();
  list.format({"table", "json", "csv", "markdown", "github", "summary"});
  list.output();
}

void add_matrix(const Adder& root, Options& options) {
  const Adder matrix =
      root.subcommand("matrix", "Compiles every listed instruction, or every spec of a file",
                      "--target sm_80 --sample 3 --on sim", matrix_command);
  matrix.spec();
  matrix.rows();
  matrix
      .option("--sample", options.sample, "N", "Takes N rows of each group, the same on every run")
      ->check(CLI::Range(1, 1 << 20).description(""));
  matrix.option("--gemms", options.gemms, "N", "Draws N seeded GEMMs in place of the table's rows")
      ->check(CLI::Range(1, 1 << 16).description(""));
  matrix.option("--shard", options.shard, "I/N",
                "Takes every Nth row, from the Ith; I counts from 1");
  matrix.on("Also verifies each row there; on the GPU, the table's rows are that GPU's");
  matrix.flag("--no-compile", options.no_compile, "With --on sim, only verifies");
  matrix.via();
  matrix.jobs();
  matrix.option("--junit", options.junit, "FILE", "Also writes the results as JUnit XML");
  matrix.output();
}

void add_layout(const Adder& root) {
  const Adder layout = root.subcommand("layout", "Shows which lane holds which element",
                                       "--spec mma.json -o lanes.svg", layout_command);
  layout.spec();
  layout.format({"text", "json", "svg"});
  layout.output();
}

void add_verify(const Adder& root, Options& options) {
  const Adder verify =
      root.subcommand("verify", "Runs the kernel on seeded data against a plain reference",
                      "--spec gemm.json --shape 100x200x304", verify_command);
  verify.spec();
  verify.on();
  verify.multiprocessors("two for each thread");
  verify.jobs();
  verify.option("--shape", options.shapes, "MxNxK",
                "A gemm's sizes; may be repeated. Dynamic sizes default to ragged ones");
  verify.via();
  verify.output();
}

void add_run(const Adder& root, Options& options) {
  const Adder run = root.subcommand("run", "Runs the kernel on matrices in .npy files",
                                    "--spec gemm.json --a a.npy --b b.npy -o d.npy", run_command);
  run.spec();
  for (const auto& [role, help] : {std::pair{Role::a, "M x K; a sparse A with its zeros"},
                                   {Role::b, "K x N"},
                                   {Role::c, "M x N; by default, zeros"},
                                   {Role::scale_a, "M blocks x K blocks"},
                                   {Role::scale_b, "K blocks x N blocks"}}) {
    run.option(flag_of(role), options.arrays[role], "FILE", help)->check(not_empty);
  }
  run.option("--zero-b", options.zero_b, "FILE", "As --scale-b, for a gemm with zero points")
      ->check(not_empty);
  run.option("--g-idx", options.g_idx, "FILE", "K: the group of each k, for a gemm with g_idx")
      ->check(not_empty);
  for (const Role role : {Role::a, Role::b}) {
    run.option(formatted("--global-scale-{}", role), options.global_scales[role], "NUMBER",
               "For a gemm with a global scale; may be a file; by default, 1")
        ->check(not_empty);
  }
  run.option("--bias", options.bias, "FILE", "N, for a gemm with a bias")->check(not_empty);
  run.option("--alpha", options.alpha, "NUMBER", "For a gemm with alpha; by default, 1");
  run.option("--beta", options.beta, "NUMBER",
             "For a gemm with beta; by default, 1 with --c and 0 without");
  run.on();
  run.multiprocessors("132");
  run.via();
  run.jobs();
  run.output();
}

void add_compare(const Adder& root, Options& options) {
  const Adder compare =
      root.subcommand("compare", "Compares the simulator's arithmetic with the GPU's, bit for bit",
                      "--family mma.sp", compare_command);
  compare.family();
  compare
      .option("--outputs", options.outputs, "N",
              "Elements of D for each instruction; by default, 1048576")
      ->check(CLI::Range(1, 1 << 24).description(""));
  compare.via();
  compare.jobs();
  compare.output();
}

/// What `bench` and `tune` share.
void add_timing(const Adder& command, Options& options) {
  command.spec();
  command.option("--shape", options.shapes, "MxNxK",
                 "The sizes; may be repeated. Dynamic sizes default to 4096");
  command.flag("--suite", options.suite,
               "Takes eleven standard shapes, from decoding to 8192 cubed");
  command
      .option("--fix", options.fix, "SIZES", "Generates for each shape, with these as constants")
      ->check(CLI::IsMember({"m", "n", "k", "mn", "mk", "nk", "mnk", "none"}));
  command.option("--batch", options.batches, "N", "Products in a batched gemm; by default, 1")
      ->check(CLI::Range(1, 1 << 16).description(""));
  command.flag("--back-to-back", options.back_to_back,
               "Puts no small kernel between launches, so that they may overlap");
  command.via();
  command.jobs();
  command.output();
}

void add_bench(const Adder& root, Options& options) {
  const Adder bench =
      root.subcommand("bench", "Times a gemm on the GPU beside cuBLAS or cuSPARSELt",
                      "--spec gemm.json --layers", bench_command);
  add_timing(bench, options);
  CLI::Option* layers =
      bench.flag("--layers", options.layers, "Draws real models' layers, at random M up to 10,000")
          ->excludes("--suite")
          ->excludes("--shape");
  bench
      .option("--seed", options.layers_seed, "N",
              "Repeats a draw; by default, each run has its own")
      ->needs(layers);
  bench.option("--sample", options.sample, "N", "How many layers to draw; by default, 12")
      ->check(CLI::Range(1, 1000).description(""))
      ->needs(layers);
  bench.option("--rounds", options.rounds, "N", "Turns that each side gets; by default, 16")
      ->check(CLI::Range(2, 1000).description(""));
  bench.format({"table", "json", "svg"});
  bench.option("--from", options.from, "FILE", "Times nothing, and draws the chart of saved JSON")
      ->check(not_empty);
}

void add_tune(const Adder& root, Options& options) {
  const Adder tune = root.subcommand(
      "tune", "Searches a gemm's plans on the GPU, and writes the spec with the best",
      "--spec gemm.json --shape 48x4096x4096 -o tuned.json", tune_command);
  add_timing(tune, options);
  tune.flag("--each", options.each,
            "Tunes for each shape alone, and writes a spec for each; --fix needs it");
  tune.option("--budget", options.budget, "SECONDS", "For each spec's search; by default, 30")
      ->check(CLI::Range(0.001, 1e6).description(""));
  tune.option("--log", options.log, "FILE", "Also writes a line of JSON for each plan and shape")
      ->check(not_empty);
}

void check_saved_results(const CLI::App& command, const Options& options) {
  if (options.from.empty()) return;
  for (const CLI::Option* option : command.get_options()) {
    const std::string flag = option->get_name();
    if (option->empty() || flag == "--from" || flag == "--output") continue;
    if (flag != "--format" || options.format != "svg")
      fail(Exit::usage, "--from only draws a chart, so {} does not apply", flag);
  }
}

/// For the commands that run on one device and do nothing else.
void check_device_options(const CLI::App& command, const Options& options) {
  if (!is_one_of(options.command, {run_command, verify_command})) return;
  for (const auto& [flag, device] : {std::pair{"--via", On::gpu},
                                     {"--seed", On::sim},
                                     {"--jobs", On::sim},
                                     {"--multiprocessors", On::sim}}) {
    if (command.count(flag) != 0 && options.device() != device)
      fail(Exit::usage, "{} applies only with --on {}", flag, device);
  }
}

void define_commands(CLI::App& app, Options& options) {
  app.name("mmagen")->description(
      "Generates GPU matrix instructions and GEMMs from JSON specs.\n"
      "Without a subcommand, it writes a spec's source or compiled code.");
  app.set_version_flag("--version", "mmagen " + version());
  app.require_subcommand(0, 1);
  app.footer(
      formatted(R"(A spec: {{"target": "sm_80", "shape": [16, 8, 16], "dtypes": {{"a": "f16"}}}}

Examples:
{}

{})",
                examples, exit_statuses));
  const Adder root(app, options);
  add_generate(root, options);
  add_check(root);
  add_list(root);
  add_matrix(root, options);
  add_layout(root);
  add_verify(root, options);
  add_run(root, options);
  add_compare(root, options);
  add_bench(root, options);
  add_tune(root, options);
  add_references(root);
}

OptionUsage usage_of(const CLI::Option& option) {
  OptionUsage usage{.help = option.get_description()};
  for (const std::string& name : option.get_snames()) usage.flags.push_back(formatted("-{}", name));
  for (const std::string& name : option.get_lnames())
    usage.flags.push_back(formatted("--{}", name));
  if (option.get_items_expected_max() == 0) return usage;
  const std::string type = option.get_type_name();  // Such as ROUTE:{llvm,source}.
  usage.placeholder = type.substr(0, type.find(':'));
  if (const auto set = find_match(type, "[{](.*)[}]")) usage.choices = split(set->back(), ",");
  return usage;
}

CommandUsage usage_of(const CLI::App& app) {
  CommandUsage usage{app.get_name(), app.get_description()};
  for (const CLI::Option* option : app.get_options()) usage.options.push_back(usage_of(*option));
  return usage;
}

std::string output_format_of(const CLI::App& command, const Options& options) {
  const CLI::Option* option = command.get_option_no_throw("--format");
  if (option == nullptr || !options.format.empty()) return options.format;
  const std::vector<std::string> formats = usage_of(*option).choices;
  const auto named = std::ranges::find_if(formats, [&](const std::string& format) {
    return lower_case(options.output).ends_with(format == "markdown" ? ".md" : "." + format);
  });
  return named == formats.end() ? formats.front() : *named;
}

}  // namespace

std::string flag_of(Role role) { return replace_all(formatted("--{}", role), "_", "-"); }

std::vector<std::pair<std::string, std::string>> Options::run_files() const {
  std::vector<std::pair<std::string, std::string>> files{
      {"--bias", bias}, {"--zero-b", zero_b}, {"--g-idx", g_idx}};
  for (const auto& [role, path] : arrays) files.emplace_back(flag_of(role), path);
  for (const auto& [role, text] : global_scales)
    files.emplace_back(formatted("--global-scale-{}", role), text);
  return files;
}

Usage usage_of_program() {
  Options unused;
  CLI::App app;
  define_commands(app, unused);
  Usage usage{.root = usage_of(app),
              .examples = std::string(examples),
              .exit_statuses = std::string(exit_statuses)};
  for (const CLI::App* command : std::as_const(app).get_subcommands({}))
    usage.commands.push_back(usage_of(*command));
  return usage;
}

Options parse_command_line(int argc, const char* const* argv) {
  Options options{.command = generate_command};
  CLI::App app;
  define_commands(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) fail(Exit::usage, "{}; see mmagen --help", error.what());
    std::ostringstream text;
    app.exit(error, text);
    write_output("-", text.str());
    return {};
  }
  for (const CLI::Option* option : app.get_options()) {
    if (app.get_subcommands().empty() || option->empty()) continue;
    fail(Exit::usage, "{} comes before the command; options go after it", option->get_name());
  }
  for (const CLI::App* command : app.get_subcommands()) {
    check_device_options(*command, options);
    check_saved_results(*command, options);
    options.output_format = output_format_of(*command, options);
  }
  return options;
}

}  // namespace mmagen::cli
