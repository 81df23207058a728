// The options that several commands have.
#pragma once

#include "cli/command.hpp"
#include "harness/devices.hpp"

namespace mmagen::cli {

/// Where the result goes, and in which format.
struct OutputOptions {
  std::string path = "-";
  std::vector<std::string> formats;  ///< Those that the command has, the default first.
  std::string typed_format;

  void add_output(Flags& flags);
  void add_format(Flags& flags, std::vector<std::string> choices);
  /// The typed one, or what the path's extension says, or the default.
  [[nodiscard]] std::string format() const;
};

struct SpecOptions {
  std::string file;
  std::vector<std::string> targets;
  std::string name;

  void add_to(Flags& flags);
};

struct BuildOptions {
  std::string via;
  unsigned jobs = 0;

  void add_via(Flags& flags);
  void add_jobs(Flags& flags);
  [[nodiscard]] Route route() const { return value_named<Route>(via).value_or(Route::llvm); }
};

struct DeviceOptions {
  std::string name;  ///< Empty without --on.
  unsigned seed = 1;
  unsigned multiprocessors = 0;

  void add_on(Flags& flags, const std::string& help = "Where to run; by default, the simulator");
  void add_multiprocessors(Flags& flags, std::string_view by_default);
  [[nodiscard]] On on() const { return value_named<On>(name).value_or(On::sim); }
  /// For a command that only runs on this device: fails on a flag that is for the other one.
  void check(const GivenFlags& given) const;
};

}  // namespace mmagen::cli
