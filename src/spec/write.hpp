#pragma once

#include <nlohmann/json_fwd.hpp>

#include "spec/spec.hpp"

namespace mmagen {

/// A spec that reads back as `spec`. Options at their defaults are left out.
nlohmann::ordered_json to_json(const Spec& spec);

}  // namespace mmagen
