// Runs one check as `mmagen verify` and `mmagen bench`. Each is a process of its own, since a GPU's
// context that has hung or faulted takes no more work.
#pragma once

#include "harness/selftest/sample.hpp"
#include "support/system/process.hpp"

namespace mmagen {

enum class CheckVerdict : std::uint8_t {
  not_run,
  unfinished,
  ok,
  wrong,
  fault,
  timeout,
  crash,
  failed
};
constexpr auto spellings(CheckVerdict /*tag*/) {
  return names("not_run", "unfinished", "ok", "wrong", "fault", "timeout", "crash", "failed");
}

struct CheckTiming {
  double microseconds = 0;
  double tera_ops = 0;
  std::string peer;  ///< Empty if the vendor's library has no kernel for it.
  std::optional<double> ratio;
};

/// Its texts name no path and no user.
struct Outcome {
  CheckVerdict verdict = CheckVerdict::not_run;
  Exit status = Exit::done;
  std::string command;  ///< The last that was run; it takes the spec on standard input.
  std::string message;
  std::vector<std::string> remarks;
  std::optional<CheckTiming> timing;
  double seconds = 0;
};

/// Runs mmagen with these arguments and this input, for at most this long.
using RunCommand = std::function<Finished(const std::vector<std::string>&, const std::string&,
                                          std::chrono::seconds)>;
/// That, for the program that is running. Nothing stays in TMPDIR, even if it is killed.
Finished run_this_program(const std::vector<std::string>& arguments, const std::string& input,
                          std::chrono::seconds limit);

struct CheckOptions {
  On on = On::gpu;
  Route route = Route::llvm;
  std::optional<unsigned> time_limit;  ///< The seconds for each command, if not the usual.
  RunCommand run = run_this_program;
};

/// A kernel is timed only if it is right.
Outcome run_check(const Check& check, const CheckOptions& options);

}  // namespace mmagen
