#include "gpu/cuda/library.hpp"

#include "support/error.hpp"

namespace mmagen::cuda {
namespace {

std::string error_name(const SharedLibrary& library, int status) {
  const char* name = nullptr;
  return library.call("cuGetErrorName", status, &name) == 0 ? name : formatted("error {}", status);
}

}  // namespace

const SharedLibrary& driver() {
  static const SharedLibrary library = [] {
    const SharedLibrary loaded({"libcuda.so.1"}, "install NVIDIA's driver to use a GPU");
    if (const int status = loaded.call("cuInit", 0U); status != 0) {
      fail(Exit::environment, "the NVIDIA driver finds no GPU to use: {}",
           error_name(loaded, status));
    }
    return loaded;
  }();
  return library;
}

void check(int status, const char* function) {
  if (status == 0) return;
  const bool fault =
      status == 700 || (status >= 710 && status <= 719);  // Illegal address, trap and their kin.
  fail(fault ? Exit::wrong_result : Exit::environment, "{}: {} in {}",
       fault ? "a kernel faulted" : "the GPU failed", error_name(driver(), status), function);
}

}  // namespace mmagen::cuda
