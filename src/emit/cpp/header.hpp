#pragma once

#include <vector>

#include "emit/cpp/source.hpp"
#include "emit/cpp/writer.hpp"

namespace mmagen::cpp {

/// A namespace for each spec, once for each kind of compiler pass. Every pass sees every name.
void print_header(Writer& out, const std::vector<const SpecModules*>& specs, bool with_probes);

}  // namespace mmagen::cpp
