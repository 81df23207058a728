// What NVIDIA's libraries have in common.
#pragma once

#include "numeric/element.hpp"
#include "support/error.hpp"
#include "support/system/shared_library.hpp"

namespace mmagen::vendor {

/// From the loader's path or the toolkit, with the first of these major versions that is there.
SharedLibrary load(std::string_view stem, const std::vector<int>& majors, std::string_view remedy);

template <class... Args>
void call(const SharedLibrary& library, const char* function, Args... args) {
  if (const int status = library.call(function, args...); status != 0)
    fail(Exit::environment, "{} failed with status {}", function, status);
}

/// cudaDataType, or -1.
int data_type(Element type);

inline bool is_fp8(Element type) { return type == Element::e4m3 || type == Element::e5m2; }

}  // namespace mmagen::vendor
