// Why a target has no instruction for a request, and what it has instead.
#pragma once

#include "catalog/table.hpp"
#include "support/error.hpp"

namespace mmagen {

struct Diagnosis {
  Refusal why;
  Entry nearest;  ///< On this target, or on another of the same vendor.
};

/// For a request that `matching` finds nothing for.
Diagnosis diagnose(const Target& target, const Request& request);

}  // namespace mmagen
