// Include guards. One on a spec's name alone would skip a different spec of that name in silence.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "emit/cpp/code/writer.hpp"

namespace mmagen::cpp {

struct SpecIdentity {
  std::string name;
  std::string fingerprint;  ///< Of the text that the spec gives.
};

/// Prints `body` so that it counts once, however often it is included. Another text for any of
/// `specs` is an error. `kind` ends the names of the macros.
void print_guarded(Writer& out, const std::vector<SpecIdentity>& specs, std::string_view kind,
                   const std::function<void()>& body);

/// `text` under a plain guard, for what is the same for every spec.
std::string guarded(std::string_view macro, std::string_view text);

}  // namespace mmagen::cpp
