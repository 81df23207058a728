#include "fuzz/properties.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  mmagen::testing::check_formula({bytes, size});
  return 0;
}
