#pragma once

#include <map>
#include <string>
#include "layout/banks.hpp"

namespace mmagen::sim {

/// By the chain of calls that leads to the access.
using BankUses = std::map<std::string, BankUse>;

}  // namespace mmagen::sim
