#include "support/system/shared_library.hpp"

#include <dlfcn.h>

#include "support/error.hpp"

namespace mmagen {

SharedLibrary::SharedLibrary(const std::vector<std::string>& files, std::string_view remedy) {
  for (const std::string& file : files) {
    handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    file_ = file;
    if (handle_ != nullptr) return;
  }
  fail(Exit::environment, "cannot load {}; {}", files.front(), remedy);
}

bool SharedLibrary::is_loaded(const char* file) {
  return dlopen(file, RTLD_NOW | RTLD_NOLOAD) != nullptr;
}

void* SharedLibrary::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) fail(Exit::environment, "{} is too old: it lacks {}", file_, name);
  return address;
}

}  // namespace mmagen
