#pragma once

#include "ir/builder.hpp"

namespace mmagen::ir::ops {

/// An operation in inline PTX that has no result and is ordered with memory accesses.
inline FunctionRef ptx_statement(std::string name, std::string summary,
                                 const std::vector<Variable>& parameters,
                                 std::vector<std::string> assembly) {
  return operation(std::move(name), std::move(summary), Scalar::none, parameters,
                   {.effects = Effects::memory, .assembly = std::move(assembly)});
}

}  // namespace mmagen::ir::ops
