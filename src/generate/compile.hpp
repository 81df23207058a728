// From modules to code for one target, by either route.
#pragma once

#include <string>
#include <vector>

#include "ir/ir.hpp"
#include "plan/resolve.hpp"
#include "toolchain/report.hpp"

namespace mmagen {

enum class Route : std::uint8_t { llvm, source };
constexpr auto spellings(Route /*tag*/) { return names("llvm", "source"); }

/// The verified IR of a spec on a target; a stand-in if the spec is impossible there.
ir::Module module_for(const Resolution& resolution);

struct Compiled {
  std::string assembly;  ///< PTX, or AMD's.
  std::string binary;    ///< A cubin or a code object.
  std::vector<KernelReport> reports;
};

struct CompileOptions {
  Route route = Route::llvm;
  bool binary = true;
  const Target* gpu = nullptr;  ///< To assemble PTX for, if not its own target.
};

/// Fails, with what to install, unless every tool on the way to a binary is there.
void require_tools(const Target& target, Version ptx, const CompileOptions& options);

/// `modules` are all for one target.
Compiled compile(const std::vector<ir::Module>& modules, const CompileOptions& options);
/// With the functions of headers as well as the kernels.
std::string llvm_ir_for(const std::vector<ir::Module>& modules);
/// `modules` are `mma` specs.
std::string mlir_for(const std::vector<ir::Module>& modules);

}  // namespace mmagen
