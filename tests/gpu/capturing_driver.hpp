#pragma once

#include "support/system/files.hpp"
#include "support/system/shared_library.hpp"
#include "testing.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {

/// Once it is loaded, it is this process's libcuda.so.1.
inline const SharedLibrary& capturing_driver() {
  static const SharedLibrary library = [] {
    const ScratchFolder folder;
    run_tool({host_compiler(), "-std=c++17", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1",
              "-xc++", source_path("tests/gpu/capturing_driver.inc"), "-o",
              folder.path("mock.so")});
    return SharedLibrary({folder.path("mock.so")}, "");
  }();
  return library;
}

}  // namespace mmagen::testing
