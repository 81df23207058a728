// Turns a header's use with the wrong wave size into a compile error, where it would be a trap.
#pragma once

#include <string>
#include <vector>

#include "emit/cpp/code/writer.hpp"
#include "emit/cpp/guard.hpp"
#include "emit/cpp/spec_modules.hpp"

namespace mmagen::cpp {

/// For a spec's stand-ins: a pass that gets those, though it is for one of the spec's GPUs, has the
/// wrong wave size.
class WaveCheck {
 public:
  WaveCheck() = default;
  /// `passes` are those of the whole header.
  WaveCheck(const SpecModules& spec, const std::vector<Pass>& passes);

  /// Makes the next declaration an error to name.
  void forbid_next(Writer& out) const;
  /// Prints statements that are an error in any code that is kept.
  void forbid_reaching(Writer& out) const;

 private:
  std::vector<std::string> gpus_;
  /// Those for which the header has nothing of the other size to choose by `supported`.
  std::vector<std::string> gpus_without_choice_;
  std::string message_;
};

}  // namespace mmagen::cpp
