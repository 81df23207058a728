#pragma once

#include "ir/builder.hpp"
#include "ir/meaning.hpp"

namespace mmagen::ir::ops {

/// An operation in inline PTX that has no result and is ordered with memory accesses.
inline FunctionRef ptx_statement(Meaning meaning, std::string name, std::string summary,
                                 const std::vector<Variable>& parameters,
                                 std::vector<std::string> assembly, int number = 0) {
  return operation(std::move(name), std::move(summary), Scalar::none, parameters,
                   {.meaning = meaning,
                    .effects = Effects::memory,
                    .assembly = std::move(assembly),
                    .number = number});
}

}  // namespace mmagen::ir::ops
