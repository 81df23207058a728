// The C API on a mock of the driver. python/tests has its results, in the simulator.
#include "api/mmagen.h"
#include "gpu/capturing_driver.hpp"

namespace mmagen::testing {
namespace {

using Opened = std::unique_ptr<mmagen_gemm, void (*)(mmagen_gemm*)>;

/// Null on a failure.
Opened open_on(int device, std::string_view target = "") {
  capturing_driver();
  const std::string spec = formatted(
      R"({{"op": "gemm", {}"shape": {{"m": "dynamic", "n": 256, "k": 4096}}, "dtypes": {{"a": "f16"}}}})",
      target.empty() ? "" : formatted(R"("target": {}, )", target));
  mmagen_gemm* gemm = nullptr;
  mmagen_gemm_open(spec.c_str(), device, &gemm);
  return {gemm, mmagen_gemm_close};
}

std::string image_on(int device, std::string_view target = "") {
  const Opened gemm = open_on(device, target);
  if (!gemm) return mmagen_error();
  return formatted("{} {}", mmagen_gemm_target(gemm.get()), mmagen_gemm_image_kind(gemm.get()));
}

TEST_CASE("the library takes the best target that a device runs") {
  CHECK(image_on(0) == "sm_90a cubin");
  CHECK(image_on(1) == "sm_86 cubin");
  const std::string_view several = R"(["sm_75", "sm_90", "gfx942", "sm_90a", "sm_80"])";
  CHECK(image_on(0, several) == "sm_90a cubin");
  CHECK(image_on(1, several) == "sm_80 ptx");
  CHECK(has(image_on(1, R"("sm_90a")"), "this GPU is sm_86, and does not run code for sm_90a"));
  CHECK(has(image_on(2), "cuDeviceGet"));
}

TEST_CASE(
    "the library launches on the caller's stream, in a capture too, and restores its context") {
  const SharedLibrary& driver = capturing_driver();
  for (const int device : {0, 1}) {
    const Opened gemm = open_on(device);
    char stream = 0;
    std::vector<std::int64_t> fields{8, 256, 4096, 1 << 20, 2 << 20, 8 << 20, 0, 0, 0, 0};
    const auto call = [&](const char* function) {
      return mmagen_gemm_call(gemm.get(), function, fields.data(), fields.size(), nullptr, &stream,
                              nullptr);
    };
    CHECK(call("launch") == 2);
    REQUIRE(driver.call("mock_begin_capture", &stream, std::uintptr_t{9}) == 0);
    CHECK(mmagen_gemm_load(gemm.get(), "", 0) == 0);
    CHECK(call("launch") == 0);
    CHECK(driver.call("mock_end_capture", &stream) == 0);
    CHECK(driver.call("mock_launched_on", std::intptr_t{device}, &stream) == 1);

    const int launches = driver.call("mock_launches");
    CHECK(call("launch") == 0);
    const int each = driver.call("mock_launches") - launches;
    CHECK(call("launch") == 0);
    CHECK(each > 0);
    CHECK(driver.call("mock_launches") == launches + 2 * each);

    CHECK(call("pack") == 2);
    fields[1] = 255;
    CHECK(call("launch") == 1);
    fields.pop_back();
    CHECK(call("launch") == 2);
    CHECK(has(mmagen_error(), "takes 10 values, not 9"));
    CHECK(driver.call("mock_contexts") == 0);
  }
}

}  // namespace
}  // namespace mmagen::testing
