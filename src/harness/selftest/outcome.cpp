#include "harness/selftest/outcome.hpp"

#include <unistd.h>
#include <cstring>
#include <nlohmann/json.hpp>

#include "harness/bench/bench.hpp"
#include "harness/selftest/anonymous.hpp"
#include "support/system/files.hpp"

namespace mmagen {
namespace {

/// Compiling a GEMM's kernels takes most of it.
std::chrono::seconds time_limit_of(const Check& check, const CheckOptions& options) {
  const unsigned usual = check.verified.empty() ? 30 : 90;
  return std::chrono::seconds(options.time_limit.value_or(usual));
}

std::vector<std::string> command_for(const std::string& name, const std::vector<GemmShape>& shapes,
                                     const CheckOptions& options) {
  std::vector<std::string> words{name, "--spec", "-"};
  for (const GemmShape& shape : shapes) words.insert(words.end(), {"--shape", to_text(shape)});
  if (name == "verify") words.insert(words.end(), {"--on", formatted("{}", options.on)});
  if (name == "bench") words.insert(words.end(), {"--format", "json"});
  if (options.route != Route::llvm)
    words.insert(words.end(), {"--via", formatted("{}", options.route)});
  return words;
}

/// Keeps the warnings as remarks, and returns the rest without the lines of progress.
std::string take_warnings(const std::string& errors, Outcome& outcome) {
  std::vector<std::string> rest;
  for (const std::string& line : split(errors, "\n")) {
    if (const auto warning = find_match(line, "^mmagen: warning: (.*)")) {
      add_once(outcome.remarks, anonymous(warning->back()));
    } else if (!line.starts_with("mmagen: simulating")) {
      rest.push_back(replace_all(line, "mmagen: ", ""));
    }
  }
  return join(rest, "\n");
}

void judge(const Finished& finished, const std::string& said, std::chrono::seconds limit,
           Outcome& outcome) {
  outcome.status = Exit::wrong_result;
  outcome.message = anonymous(said);
  if (finished.ran_out_of_time) {
    outcome.verdict = CheckVerdict::timeout;
    outcome.message = formatted("stopped after {} s", limit.count());
  } else if (finished.status < 0) {
    outcome.verdict = CheckVerdict::crash;
    outcome.message =
        formatted("ended by signal {} ({}){}{}", -finished.status, strsignal(-finished.status),
                  said.empty() ? "" : ": ", outcome.message);
  } else if (finished.status == 0) {
    outcome.verdict = CheckVerdict::ok;
    outcome.status = Exit::done;
  } else if (finished.status == static_cast<int>(Exit::wrong_result)) {
    const bool faulted = find_match(said, "a kernel faulted|a kernel's fault").has_value();
    outcome.verdict = faulted ? CheckVerdict::fault : CheckVerdict::wrong;
  } else {
    outcome.verdict = CheckVerdict::failed;
    outcome.status = finished.status == static_cast<int>(Exit::bug) ? Exit::bug : Exit::environment;
  }
}

/// Takes the times from `bench`'s reply, and returns why it has none, if it says.
std::optional<std::string> take_timing(const std::string& reply, Outcome& outcome) {
  try {
    const nlohmann::json spec = nlohmann::json::parse(reply).at(0);
    const nlohmann::json& row = spec.contains("rows") ? spec.at("rows").at(0) : spec;
    if (row.at("ok") != true) return row.at("message").get<std::string>();
    CheckTiming timing{row.at("mmagen").at("microseconds"), row.at("mmagen").at("tera_ops")};
    if (const nlohmann::json& peer = row.at("peer"); !peer.is_null()) {
      timing.peer = peer.at("name");
      timing.ratio = row.at("ratio").get<double>();
      if (const nlohmann::json& difference = peer.at("difference"); difference.is_string())
        timing.peer += formatted(" ({})", difference.get<std::string>());
      if (peer.at("same_epilogue") == false) timing.peer += " without the epilogue";
    }
    for (const nlohmann::json& remark : row.at("remarks"))
      add_once(outcome.remarks, anonymous(remark.get<std::string>()));
    outcome.timing = timing;
    return "";
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

Finished run_this_program(const std::vector<std::string>& arguments, const std::string& input,
                          std::chrono::seconds limit) {
  // Not as its working folder, which would break a relative PATH.
  const ScratchFolder scratch;
  std::vector<std::string> command{"/usr/bin/env", "TMPDIR=" + scratch.path(""),
                                   formatted("/proc/{}/exe", getpid())};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run_program(command, input, {.time_limit = limit});
}

Outcome run_check(const Check& check, const CheckOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  const std::chrono::seconds limit = time_limit_of(check, options);
  Outcome outcome;
  const auto run = [&](const std::vector<std::string>& words) {
    outcome.command = "mmagen " + join(words, " ");
    return options.run(words, check.spec, limit);
  };
  const auto time_by = [&](const std::vector<std::string>& words) {
    Finished timed = run(words);
    const std::string errors = take_warnings(timed.errors, outcome);
    const std::optional<std::string> said = take_timing(timed.output, outcome);
    if (timed.status == 0 && !outcome.timing) timed.status = static_cast<int>(Exit::bug);
    judge(timed, said.value_or(errors), limit, outcome);
  };
  const Finished verified = run(command_for("verify", check.verified, options));
  judge(verified, take_warnings(verified.errors, outcome), limit, outcome);
  if (outcome.verdict == CheckVerdict::ok && check.timed) {
    std::vector<std::string> words = command_for("bench", {*check.timed}, options);
    time_by(words);
    if (outcome.message.starts_with(peer_faulted)) {
      outcome.remarks.push_back(outcome.message);
      words.emplace_back("--no-peer");
      time_by(words);
    }
  }
  outcome.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return outcome;
}

}  // namespace mmagen
