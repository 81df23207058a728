// What must not outlast the program, even if a signal ends it: temporary files and child processes.
#pragma once

#include <functional>
#include <list>

#include "support/error.hpp"

namespace mmagen {

/// Runs `make` now and, unless that throws, `undo` once: when it goes, or when the program is
/// stopped. No signal comes between making a thing and knowing of it.
class Cleanup {
 public:
  using Action = std::function<void()>;

  Cleanup(const Action& make, Action undo);
  ~Cleanup();
  Cleanup(const Cleanup&) = delete;
  Cleanup& operator=(const Cleanup&) = delete;

 private:
  std::list<Action>::iterator undo_;
};

/// From here on, a signal that asks the program to end runs every cleanup first. A closed pipe and
/// a limit on a file's size become errors of the write. Call it before any thread starts.
void clean_up_on_signals();

/// For a failure that cannot unwind.
[[noreturn]] void clean_up_and_exit(Exit status);

}  // namespace mmagen
