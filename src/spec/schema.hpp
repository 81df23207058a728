#pragma once

#include <nlohmann/json_fwd.hpp>

namespace mmagen {

/// A JSON Schema of a spec file, in the usual spellings. It knows nothing of what a target can do.
nlohmann::ordered_json spec_schema();

}  // namespace mmagen
