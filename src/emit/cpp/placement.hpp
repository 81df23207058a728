// Which namespace of a GEMM's source each function and constant is printed in.
#pragma once

#include <vector>

#include "ir/contents.hpp"

namespace mmagen::cpp {

/// What one namespace defines. Each list has a definition after those that it needs.
struct Definitions {
  std::vector<ir::VariableRef> constants;
  std::vector<ir::FunctionRef> anywhere;  ///< For both the host and the device.
  std::vector<ir::FunctionRef> device;
  std::vector<ir::FunctionRef> host;
};

struct KernelNamespace {
  ir::FunctionRef kernel;  ///< Its `owner` names the namespace.
  Definitions own;
};

struct Placement {
  /// The instructions' wrappers, and the device functions that are equal in several kernels. Its
  /// host functions are those that the kernels' own may call.
  Definitions shared;
  std::vector<KernelNamespace> kernels;
  std::vector<ir::FunctionRef> launcher;  ///< The other host functions.
};

/// `contents` are all of the module's.
Placement place_definitions(const ir::Module& module, const ir::Contents& contents);

}  // namespace mmagen::cpp
