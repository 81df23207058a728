#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace mmagen::cli {

/// A function to tell of more work done, from any thread. Once a run has taken two seconds it says
/// how far it is: in one line that is rewritten on a terminal, elsewhere in a line for each tenth.
std::function<void(std::int64_t)> progress_of(std::string doing, std::int64_t total);

}  // namespace mmagen::cli
