#pragma once

#include "runtime/interpreter.hpp"

namespace mmagen {

/// A launcher's workspace as a careless caller would keep it: zeroed once, and no larger than
/// asked.
class CheckedWorkspace {
 public:
  CheckedWorkspace(const ir::Launcher& launcher, const LauncherArguments& arguments,
                   Device& device);

  /// Null if the launcher asks for none.
  [[nodiscard]] std::int64_t address() const { return bytes_ == 0 ? 0 : buffer_.argument(); }

  /// Call it after a launch. Overwrites every word that is not zero with garbage, which spares
  /// split-K's counters. False if all are zero. Fails if the launch wrote past the end.
  bool spoil();

 private:
  void upload();

  Device& device_;
  std::size_t bytes_;
  std::vector<std::uint32_t> words_;  ///< The workspace, then a guard.
  Buffer buffer_;
};

}  // namespace mmagen
