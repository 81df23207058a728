#pragma once

#include <string>
#include <vector>

#include "support/text.hpp"

namespace mmagen {

/// Joins the parts of a mnemonic or an intrinsic's name with dots, leaving out the empty ones.
template <class... Parts>
std::string dotted(const Parts&... parts) {
  std::vector<std::string> each{formatted("{}", parts)...};
  std::erase(each, "");
  return join(each, ".");
}

/// `part`, or nothing.
template <class Part>
std::string part_if(bool wanted, const Part& part) {
  return wanted ? formatted("{}", part) : "";
}

}  // namespace mmagen
