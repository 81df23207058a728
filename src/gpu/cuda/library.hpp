// The CUDA driver, loaded at run time. The numbers in this folder are those of cuda.h and of
// the libraries' headers.
#pragma once

#include "support/system/shared_library.hpp"

namespace mmagen::cuda {

/// Loads and starts the driver the first time. Fails with what to install.
const SharedLibrary& driver();
/// Fails unless `status` is 0: as a fault if a kernel caused it, else as the GPU's failure.
void check(int status, const char* function);

template <class... Args>
void call(const char* function, Args... args) {
  check(driver().call(function, args...), function);
}

}  // namespace mmagen::cuda
