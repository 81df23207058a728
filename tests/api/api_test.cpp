// The C API on a mock of the driver. python/tests has its results, in the simulator.
#include <set>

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

TEST_CASE("a call with the sizes of an earlier one has its own addresses and alignment") {
  const SharedLibrary& driver = capturing_driver();
  const Opened gemm = open_on(0);
  REQUIRE(mmagen_gemm_load(gemm.get(), "", 0) == 0);
  const auto maps_for = [&](std::int64_t a, std::int64_t b) {
    const std::vector<std::int64_t> fields{8, 256, 4096, a, b, 1 << 30, 0, 0, 0, 0};
    if (mmagen_gemm_call(gemm.get(), "launch", fields.data(), fields.size(), nullptr, nullptr,
                         nullptr) != 0)
      return -1;
    return driver.call("mock_forget_maps_of", a) + driver.call("mock_forget_maps_of", b);
  };
  constexpr std::int64_t high = std::int64_t{0x7f} << 40;
  CHECK(maps_for(high, high + (1 << 20)) == 2);
  CHECK(maps_for(high + (5 << 20), 3 << 20) == 2);
  CHECK(maps_for(high + 16, high + 272) == 2);
  CHECK(maps_for(high + 2, high + 256) == 0);  // Not for TMA.
  CHECK(maps_for(high + 1, high + 256) == -1);
  CHECK(maps_for(0, high) == -1);
}

TEST_CASE("the launcher sees an input that is D, even after a call with the same sizes") {
  capturing_driver();
  mmagen_gemm* opened = nullptr;
  mmagen_gemm_open(R"({"op": "gemm", "shape": [8, 64, 64], "dtypes": {"a": "f16"},
      "epilogue": {"beta": true, "activation": "swiglu"}})",
                   1, &opened);
  const Opened gemm(opened, mmagen_gemm_close);
  REQUIRE(mmagen_gemm_load(gemm.get(), "", 0) == 0);
  const auto with_c = [&](std::int64_t c) {
    constexpr std::int64_t beta = 0x3f800000;
    const std::vector<std::int64_t> fields{8, 64, 64, 1 << 20, 2 << 20, c, 8 << 20,
                                           0, 0,  0,  0,       beta,    0};
    return mmagen_gemm_call(gemm.get(), "launch", fields.data(), fields.size(), nullptr, nullptr,
                            nullptr);
  };
  CHECK(with_c(4 << 20) == 0);
  CHECK(with_c(8 << 20) == 1);
  CHECK(has(mmagen_error(), "d is an input"));
}

TEST_CASE("the library tells one capture from another") {
  const SharedLibrary& driver = capturing_driver();
  const Opened gemm = open_on(0);
  char stream = 0;
  const auto capture = [&] {
    std::uint64_t found = 99;
    CHECK(mmagen_gemm_capture_on(gemm.get(), &stream, &found) == 0);
    return found;
  };
  std::set<std::uint64_t> seen{0};
  for (const std::uintptr_t graph : {0U, 1U}) {
    CHECK(capture() == 0);
    REQUIRE(driver.call("mock_begin_capture", &stream, graph) == 0);
    CHECK(seen.insert(capture()).second);
    CHECK(driver.call("mock_end_capture", &stream) == 0);
  }
}

}  // namespace
}  // namespace mmagen::testing
