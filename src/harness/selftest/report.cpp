#include "harness/selftest/report.hpp"

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "support/version.hpp"
#include "toolchain/tools.hpp"

namespace mmagen {
namespace {

/// Only the number, since the file also says who built the module.
std::string nvidia_module_version() {
  std::string line;
  std::getline(std::ifstream("/proc/driver/nvidia/version"), line);
  const auto number = find_match(line, " ([0-9]{3,}(\\.[0-9]+)+)");
  return number ? (*number)[1] : "";
}

/// Only AMD's own build of the module has one, and not that in Linux.
std::string amd_module_version() {
  std::string version;
  std::ifstream("/sys/module/amdgpu/version") >> version;
  return version;
}

nlohmann::ordered_json text_or_null(const std::string& text) {
  return text.empty() ? nlohmann::ordered_json() : nlohmann::ordered_json(text);
}

nlohmann::ordered_json row_of(const Check& check, const Outcome& outcome) {
  nlohmann::ordered_json row{{"name", check.name},
                             {"verdict", name_of(outcome.verdict)},
                             {"message", text_or_null(outcome.message)},
                             {"remarks", outcome.remarks},
                             {"seconds", std::round(outcome.seconds * 10) / 10},
                             {"command", text_or_null(outcome.command)},
                             {"spec", nlohmann::ordered_json::parse(check.spec)},
                             {"instructions", check.instructions},
                             {"plan", check.plan},
                             {"shapes", texts(check.verified)},
                             {"timing", nullptr}};
  if (const std::optional<CheckTiming>& timing = outcome.timing) {
    row["timing"] = {{"shape", to_text(present(check.timed))},
                     {"microseconds", timing->microseconds},
                     {"tera_ops", timing->tera_ops},
                     {"peer", text_or_null(timing->peer)},
                     {"ratio", nullptr}};
    if (timing->ratio) row["timing"]["ratio"] = *timing->ratio;
  }
  return row;
}

std::map<CheckVerdict, int> counts_of(const std::vector<Outcome>& outcomes) {
  std::map<CheckVerdict, int> counts;
  for (const Outcome& outcome : outcomes) ++counts[outcome.verdict];
  return counts;
}

}  // namespace

Testbed gpu_testbed(const Target* target, Route route) {
  Gpu gpu(target != nullptr ? target->vendor() : vendor_for({}), 0);
  if (target == nullptr) target = &gpu.target();
  require_runs_on(*target, gpu);
  require_tools(*target, {}, {.route = route, .gpu = &gpu.target()});
  Testbed testbed{.target = target, .gpu = gpu.name(), .multiprocessors = gpu.multiprocessors()};
  if (target->vendor() == Vendor::amd) {
    testbed.driver = amd_module_version();
    testbed.hip = to_text(gpu.driver().release());
  } else {
    testbed.driver = nvidia_module_version();
    testbed.driver_cuda = to_text(gpu.driver().release());
    testbed.toolkit = to_text(release_of(find_cuda_tool("ptxas", gpu.target(), {})));
  }
  return testbed;
}

std::string SelftestReport::json() const {
  const std::map<CheckVerdict, int> counts = counts_of(outcomes);
  nlohmann::ordered_json report{{"mmagen", version()},
                                {"llvm", llvm_version()},
                                {"target", testbed.target->name},
                                {"gpu", text_or_null(testbed.gpu)},
                                {"multiprocessors", nullptr},
                                {"driver", text_or_null(testbed.driver)},
                                {"driver_cuda", text_or_null(testbed.driver_cuda)},
                                {"hip", text_or_null(testbed.hip)},
                                {"toolkit", text_or_null(testbed.toolkit)},
                                {"via", testbed.gpu.empty() ? nlohmann::ordered_json()
                                                            : text_or_null(formatted("{}", route))},
                                {"complete", !counts.contains(CheckVerdict::not_run) &&
                                                 !counts.contains(CheckVerdict::unfinished)}};
  if (!testbed.gpu.empty()) report["multiprocessors"] = testbed.multiprocessors;
  for (const auto& [verdict, count] : counts) report["verdicts"][name_of(verdict)] = count;
  for (std::size_t i = 0; i < checks.size(); ++i)
    report["rows"].push_back(row_of(checks[i], outcomes[i]));
  // A tool's words need not be UTF-8.
  return report.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + "\n";
}

std::string SelftestReport::line_for(std::size_t row) const {
  const Outcome& outcome = outcomes[row];
  std::string line =
      formatted("{:>3}/{} {:<7} {}", row + 1, checks.size(), outcome.verdict, checks[row].name);
  if (const std::optional<CheckTiming>& timing = outcome.timing) {
    line += formatted(": {:.1f} us", timing->microseconds);
    if (timing->ratio)
      line += formatted(", {:.2f} of the speed of {}", *timing->ratio, timing->peer);
  }
  if (!outcome.message.empty()) line += ": " + excerpt(outcome.message, 200);
  return line + "\n";
}

std::string SelftestReport::summary() const {
  return join(texts(counts_of(outcomes),
                    [](const auto& each) { return formatted("{} {}", each.second, each.first); }),
              ", ");
}

Exit SelftestReport::status() const {
  Exit worst = Exit::done;
  for (const Outcome& outcome : outcomes) worst = worse_of(worst, outcome.status);
  return worst;
}

}  // namespace mmagen
