// The command line, parsed.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "generate/artifact.hpp"
#include "harness/devices.hpp"
#include "support/error.hpp"

namespace mmagen::cli {

struct Options;
using Command = Exit (*)(const Options&);

struct Options {
  Command command = nullptr;
  std::string spec;
  std::vector<std::string> targets;
  std::string name;
  std::string output = "-";
  std::string format;         ///< As it was typed; `json` also makes failures JSON.
  std::string output_format;  ///< That, or what the output's extension says, or the first.
  std::string emit;
  std::string via;
  std::string depfile;
  bool werror = false;
  std::string on;
  std::vector<std::string> shapes;
  bool suite = false;
  bool layers = false;
  std::optional<unsigned> layers_seed;
  bool back_to_back = false;
  bool each = false;
  std::string fix;
  std::string log;
  std::string from;
  int batches = 1;
  std::optional<int> rounds;
  double budget = 30;
  std::string family;
  std::string shard;
  std::string junit;
  std::map<Role, std::string> arrays;  ///< Of `run`; empty where none is given.
  std::string bias;
  std::string zero_b;
  std::string g_idx;
  std::map<Role, std::string> global_scales;  ///< By input: a number or a file, or empty.
  std::optional<double> alpha;
  std::optional<double> beta;
  bool variations = false;
  bool no_compile = false;
  unsigned seed = 1;
  unsigned multiprocessors = 0;
  unsigned sample = 0;
  unsigned gemms = 0;
  unsigned jobs = 0;
  unsigned outputs = 1 << 20;

  /// Each option of `run` that can name an input file, with its value.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> run_files() const;
  [[nodiscard]] On device() const { return value_named<On>(on).value_or(On::sim); }
  [[nodiscard]] Route route() const { return value_named<Route>(via).value_or(Route::llvm); }
};

/// The option that names the array: --scale-a.
std::string flag_of(Role role);

/// Prints help or the version if asked to, and then gives no command. Fails on wrong usage.
Options parse_command_line(int argc, const char* const* argv);

Exit generate_command(const Options& options);
Exit check_command(const Options& options);
Exit list_command(const Options& options);
Exit matrix_command(const Options& options);
Exit verify_command(const Options& options);
Exit run_command(const Options& options);
Exit compare_command(const Options& options);
Exit bench_command(const Options& options);
Exit tune_command(const Options& options);
Exit layout_command(const Options& options);
Exit schema_command(const Options& options);
Exit doctor_command(const Options& options);
Exit manual_command(const Options& options);

}  // namespace mmagen::cli
