#include <mutex>
#include <utility>

#include "cli/commands/commands.hpp"
#include "cli/inputs.hpp"
#include "cli/messages.hpp"
#include "harness/selftest/report.hpp"
#include "support/system/files.hpp"

namespace mmagen::cli {
namespace {

struct SelftestArguments {
  DeviceOptions device{.name = "gpu"};
  std::string target;
  std::vector<std::string> only;
  std::optional<unsigned> time_limit;
  BuildOptions build;
  std::string output = "mmagen-selftest.json";
};

void declare(Flags& flags, SelftestArguments& options) {
  flags.add("--on", &options.device.name, "DEVICE", "Where to run; by default, the first GPU")
      .one_of(texts(all_values<On>()));
  flags
      .add("--target", &options.target, "TARGET", "Whose kernels to run; by default, the GPU's own")
      .not_empty();
  flags
      .add("--only", &options.only, "TEXT",
           "Takes the row of this name, or else those with it in theirs; may be repeated")
      .not_empty();
  flags
      .add("--time-limit", &options.time_limit, "SECONDS",
           "For verifying a row, and again for timing it; by default, 90 for a gemm, else 30")
      .between(1, 86400);
  options.build.add_via(flags);
  flags.add("-o,--output", &options.output, "FILE", "The report; by default, mmagen-selftest.json")
      .not_empty()
      .writes();
}

void check_flags(const SelftestArguments& options, const GivenFlags& given) {
  options.device.check(given);
  if (options.device.on() == On::sim && options.target.empty())
    fail(Exit::usage, "--on sim needs --target");
}

/// A file is replaced at each update, so that it outlasts even a machine that freezes. A stream
/// gets one report: the last, or the latest when a signal comes.
class ReportOutput {
 public:
  explicit ReportOutput(std::string path)
      : path_(std::move(path)), at_a_signal_([] {}, [this] { flush_or_say(); }) {}

  void update(std::string text) {
    if (!is_stream(path_)) return write_output(path_, text);
    const std::scoped_lock lock(mutex_);
    unwritten_ = std::move(text);
  }
  void flush() {
    const std::scoped_lock lock(mutex_);
    if (!unwritten_.empty()) write_output(path_, std::exchange(unwritten_, ""));
  }

 private:
  void flush_or_say() {
    try {
      flush();
    } catch (const Error& error) {
      say(error.what());
    }
  }

  std::string path_;
  std::mutex mutex_;
  std::string unwritten_;
  Cleanup at_a_signal_;
};

Testbed testbed_of(const SelftestArguments& options) {
  const Target* target = nullptr;
  if (!options.target.empty()) {
    const std::vector<const Target*> targets = targets_of({options.target});
    if (targets.size() != 1) fail(Exit::usage, "selftest takes one target");
    target = targets.front();
  }
  return options.device.on() == On::sim ? Testbed{target}
                                        : gpu_testbed(target, options.build.route());
}

std::vector<Check> checks_of(const SelftestArguments& options, const Target& target) {
  std::vector<Check> checks = sample_checks(target, options.device.on());
  if (options.only.empty()) return checks;
  const std::vector<std::string> names = texts(checks, &Check::name);
  std::vector<std::string> taken;
  for (const std::string& text : options.only) {
    const std::size_t before = taken.size();
    const bool is_whole = contains(names, text);
    std::ranges::copy_if(names, std::back_inserter(taken), [&](const std::string& name) {
      return is_whole ? name == text : name.find(text) != std::string::npos;
    });
    if (taken.size() != before) continue;
    fail(Exit::usage, "no row of {} has {} in its name; the nearest is {}", target, excerpt(text),
         nearest_word(text, names));
  }
  std::erase_if(checks, [&](const Check& check) { return !contains(taken, check.name); });
  return checks;
}

Exit execute(const SelftestArguments& options) {
  SelftestReport report{testbed_of(options), options.build.route()};
  const Testbed& testbed = report.testbed;
  report.checks = checks_of(options, *testbed.target);
  report.outcomes.resize(report.checks.size());
  const std::string place = options.output == "-" ? "standard output" : options.output;
  say(formatted("{} rows for {} on {}; the report goes to {}, even if you interrupt",
                report.checks.size(), *testbed.target,
                testbed.gpu.empty() ? "the simulator" : testbed.gpu, place));
  ReportOutput output(options.output);
  for (std::size_t row = 0; row < report.checks.size(); ++row) {
    report.outcomes[row].verdict = CheckVerdict::unfinished;
    output.update(report.json());
    report.outcomes[row] = run_check(
        report.checks[row], {options.device.on(), options.build.route(), options.time_limit});
    std::fputs(report.line_for(row).c_str(), stderr);
  }
  output.update(report.json());
  output.flush();
  say(formatted("{}; the report is in {}", report.summary(), place));
  return report.status();
}

}  // namespace

Command selftest_command() {
  return make_command<SelftestArguments>(
      {"selftest", "Verifies and times every kind of kernel on your GPU, and writes a report",
       "--only gemm_bf16 -o report.json"},
      declare, execute, check_flags);
}

}  // namespace mmagen::cli
