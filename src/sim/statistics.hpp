#pragma once

#include <map>
#include <string>

#include "layout/banks.hpp"

namespace mmagen::sim {

/// The use of shared memory's banks, keyed by the chain of calls that leads to the access.
using BankUses = std::map<std::string, BankUse>;

}  // namespace mmagen::sim
