// Calls to a vendor's library of kernels.
#pragma once

#include <tuple>

#include "gpu/handle.hpp"
#include "support/error.hpp"
#include "support/system/shared_library.hpp"

namespace mmagen {

template <class... Args>
void call_library(const SharedLibrary& library, const char* function, Args... args) {
  if (const int status = library.call(function, args...); status != 0)
    fail(Exit::environment, "{} failed with status {}", function, status);
}

/// Calls the library's `destroy(object)` when the last owner goes.
inline Owned owner_of(Handle object, std::string destroy, const SharedLibrary& library) {
  return {object, [&library, destroy = std::move(destroy)](Handle each) {
            std::ignore = library.call(destroy.c_str(), each);
          }};
}

}  // namespace mmagen
