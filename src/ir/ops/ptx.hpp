#pragma once

#include "ir/builder.hpp"
#include "ir/meaning.hpp"

namespace mmagen::ir::ops {

/// A template argument that calls leave out. Kernels that differ in it share one printed function.
inline Variable preset(std::string name, int value) {
  Variable parameter = immediate(std::move(name));
  parameter.value = value;
  return parameter;
}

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
