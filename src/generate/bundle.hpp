// The outputs that hold compiled code for several targets.
#pragma once

#include <vector>

#include "emit/cpp/source.hpp"
#include "generate/artifact.hpp"

namespace mmagen {

Artifact embedded_for(const std::vector<cpp::SpecModules>& specs, Route route, unsigned jobs);
Artifact fatbin_for(const std::vector<cpp::SpecModules>& specs, Route route, unsigned jobs);

}  // namespace mmagen
