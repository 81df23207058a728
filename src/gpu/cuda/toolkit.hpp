// What NVIDIA's libraries have in common.
#pragma once

#include <map>

#include "numeric/element.hpp"
#include "support/system/shared_library.hpp"

namespace mmagen::cuda {

/// From the loader's path or the toolkit, with the first of these major versions that is there.
SharedLibrary load_from_toolkit(std::string_view stem, const std::vector<int>& majors,
                                std::string_view remedy);

/// cudaDataType.
const std::map<Element, int>& data_types();
inline int data_type(Element type) { return data_types().at(type); }

}  // namespace mmagen::cuda
