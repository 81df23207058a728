// HIP's runtime, loaded at run time.
#pragma once

#include <tuple>

#include "catalog/target.hpp"
#include "gpu/hip/api.hpp"
#include "support/system/shared_library.hpp"

namespace mmagen::hip {

/// Loads and starts the runtime the first time. Fails with what to install.
const SharedLibrary& runtime();
Version runtime_release();

/// Each name on the loader's path, then in ROCm's own folders.
std::vector<std::string> places_of(const std::vector<std::string>& names);

/// Fails unless `status` is 0: as a fault if a kernel caused it, else as the GPU's failure.
void check(int status, const char* function);

/// Returns the status. A failure is not left for the next hipGetLastError() of a program that
/// shares the runtime, as PyTorch does.
template <class... Parameters>
int attempt(CFunction<int(Parameters...)> function, std::type_identity_t<Parameters>... arguments) {
  const int status = runtime().call(function.name, arguments...);
  if (status != 0) std::ignore = runtime().call(hipGetLastError.name);
  return status;
}

template <class... Parameters>
void call(CFunction<int(Parameters...)> function, std::type_identity_t<Parameters>... arguments) {
  check(attempt(function, arguments...), function.name);
}

}  // namespace mmagen::hip
