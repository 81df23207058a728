#include "gpu/hip/runtime.hpp"

#include "support/error.hpp"
#include "support/system/process.hpp"

namespace mmagen::hip {
namespace {

std::string error_name(const SharedLibrary& library, int status) {
  return library.call<const char*>(hipGetErrorName.name, status);
}

Version release_of(const SharedLibrary& library) {
  int number = 0;
  if (const int status = library.call(hipRuntimeGetVersion.name, &number); status != 0)
    fail(Exit::environment, "HIP does not tell its release: {}", error_name(library, status));
  return {number / 10'000'000, number / 100'000 % 100};
}

/// The caller's streams and memory belong to the copy that the process has loaded, if it has one.
/// PyTorch's wheels bring their own, without a number in its name.
std::vector<std::string> runtime_files() {
  for (const char* name : {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"}) {
    if (SharedLibrary::is_loaded(name)) return {name};
  }
  return places_of({"libamdhip64.so.7", "libamdhip64.so.6"});
}

SharedLibrary start_runtime() {
  SharedLibrary library(runtime_files(), "install ROCm 6 or 7 to use a GPU of AMD's");
  if (const int status = library.call(hipInit.name, 0U); status != 0)
    fail(Exit::environment, "AMD's HIP finds no GPU to use: {}", error_name(library, status));
  if (const Version release = release_of(library); release < Version{6, 0})
    fail(Exit::environment, "this program has loaded HIP {}, and mmagen needs 6.0 or later",
         release);
  return library;
}

}  // namespace

const SharedLibrary& runtime() {
  static const SharedLibrary library = start_runtime();
  return library;
}

Version runtime_release() { return release_of(runtime()); }

std::vector<std::string> places_of(const std::vector<std::string>& names) {
  std::vector<std::string> folders{"", "/opt/rocm/lib/"};
  if (const std::string root = environment_variable("ROCM_PATH"); !root.empty())
    folders.back() = root + "/lib/";
  std::vector<std::string> files;
  for (const std::string& folder : folders) {
    for (const std::string& name : names) files.push_back(folder + name);
  }
  return files;
}

void check(int status, const char* function) {
  if (status == 0) return;
  const bool fault =
      is_one_of(status, {hipErrorIllegalAddress, hipErrorAssert, hipErrorLaunchFailure});
  fail(fault ? Exit::wrong_result : Exit::environment, "{}: {} in {}",
       fault ? "a kernel faulted" : "the GPU failed", error_name(runtime(), status), function);
}

}  // namespace mmagen::hip
