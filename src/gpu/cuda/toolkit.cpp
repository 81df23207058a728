#include "gpu/cuda/toolkit.hpp"

#include "support/system/process.hpp"
#include "support/text.hpp"

namespace mmagen::cuda {

SharedLibrary load_from_toolkit(std::string_view stem, const std::vector<int>& majors,
                                std::string_view remedy) {
  std::vector<std::string> files;
  for (const std::string& folder : {std::string(), environment_variable("CUDA_HOME") + "/lib64/",
                                    std::string("/usr/local/cuda/lib64/")}) {
    for (const int major : majors) files.push_back(formatted("{}{}.so.{}", folder, stem, major));
  }
  return {files, remedy};
}

const std::map<Element, int>& data_types() {
  using enum Element;
  static const std::map<Element, int> numbers{{f32, 0},  {tf32, 0},  {f64, 1},   {f16, 2},  {s8, 3},
                                              {s32, 10}, {bf16, 14}, {e4m3, 28}, {e5m2, 29}};
  return numbers;
}

}  // namespace mmagen::cuda
