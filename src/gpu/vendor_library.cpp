#include "gpu/vendor_library.hpp"

#include "support/system/process.hpp"

namespace mmagen::vendor {

SharedLibrary load(std::string_view stem, const std::vector<int>& majors, std::string_view remedy) {
  std::vector<std::string> files;
  for (const std::string& folder : {std::string(), environment_variable("CUDA_HOME") + "/lib64/",
                                    std::string("/usr/local/cuda/lib64/")}) {
    for (const int major : majors) files.push_back(formatted("{}{}.so.{}", folder, stem, major));
  }
  return {files, remedy};
}

int data_type(Element type) {
  using enum Element;
  static const std::map<Element, int> numbers{{f32, 0},  {tf32, 0},  {f64, 1},   {f16, 2},  {s8, 3},
                                              {s32, 10}, {bf16, 14}, {e4m3, 28}, {e5m2, 29}};
  return numbers.contains(type) ? numbers.at(type) : -1;
}

}  // namespace mmagen::vendor
