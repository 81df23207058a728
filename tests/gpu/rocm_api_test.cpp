// The C API on a mock of ROCm, called as PyTorch would: with the caller's own GPU, streams and
// graphs.
#include "api/mmagen.h"
#include "gpu/gpu.hpp"
#include "gpu/mock_rocm.hpp"
#include "gpu/workspaces.hpp"
#include "numeric/matrix.hpp"

namespace mmagen::testing {
namespace {

using OpenedGemm = std::unique_ptr<mmagen_gemm, void (*)(mmagen_gemm*)>;

std::string gemm_for(std::string_view targets) {
  return formatted(
      R"({{"name": "g", "op": "gemm", {}"shape": [16, 16, 2048], "dtypes": {{"a": "f16"}}}})",
      targets.empty() ? "" : formatted(R"("target": {}, )", targets));
}

/// Null on a failure.
OpenedGemm open_on_rocm(int device, std::string_view targets = "") {
  mmagen_gemm* gemm = nullptr;
  mmagen_gemm_open_on(gemm_for(targets).c_str(), mmagen_rocm, device, &gemm);
  return {gemm, mmagen_gemm_close};
}

TEST_CASE("on ROCm, the library takes the best target that a GPU runs") {
  const RocmMachine machine(formatted("{},gfx1151", mi300x), "");
  const SharedLibrary mock = machine.load();
  const auto image = [](int device, std::string_view targets = "") -> std::string {
    const OpenedGemm gemm = open_on_rocm(device, targets);
    if (!gemm) return mmagen_error();
    return formatted("{} {}", mmagen_gemm_target(gemm.get()), mmagen_gemm_image_kind(gemm.get()));
  };
  CHECK(image(0) == "gfx942 hsaco");
  CHECK(image(1, R"(["sm_80", "gfx11-generic", "gfx942"])") == "gfx11-generic hsaco");
  CHECK(image(1, R"(["gfx11-generic", "gfx1151"])") == "gfx1151 hsaco");
  CHECK(has(image(0, R"("sm_80")"), "this GPU is gfx942, and does not run code for sm_80"));
  CHECK(has(image(2), "hipErrorInvalidDevice"));
  CHECK(mock.call("hipGetLastError") == 0);

  mmagen_gemm* gemm = nullptr;
  CHECK(mmagen_gemm_open_on(gemm_for("").c_str(), 7, 0, &gemm) == 2);
  REQUIRE(mmagen_gemm_open(gemm_for(R"("gfx942")").c_str(), 0, &gemm) == 0);
  mmagen_gemm_close(gemm);
}

TEST_CASE("on ROCm, the library loads and launches in a capture, on a GPU that is not current") {
  const std::string spec = gemm_for(R"("gfx942")");
  const RocmMachine machine(formatted("gfx1100,{}", mi300x), spec);
  const SharedLibrary mock = machine.load();
  const std::string image = mmagen({"--spec", "-", "--emit", "hsaco"}, spec).output;
  setenv("MOCK_REPLAYS", "1", 1);
  const int objects = mock.call("mock_live_objects");
  {
    Gpu caller(Vendor::amd, 1);
    Driver& driver = caller.driver();
    driver.make_current();
    const Owned stream = driver.new_stream(StreamKind::non_blocking);
    caller.use_stream(stream.get());
    Matrix ones(Element::f16, 16, 2048);
    for (int i = 0; i < 16 * 2048; ++i) ones.set(i % 16, i / 16, 1);
    const Buffer input(caller, ones.bytes());
    Matrix result(Element::f32, 16, 16);
    const Buffer d(caller, result.bytes());
    const auto last_of_d = [&] {
      caller.download(result.bytes(), d.address());
      return result.at(15, 15);
    };
    const std::vector<std::int64_t> fields{
        16, 16, 2048, input.argument(), input.argument(), d.argument(), 0, 0, 0, 0};

    driver.begin_capture(stream.get());
    REQUIRE(mock.call("hipSetDevice", 0) == 0);
    const OpenedGemm gemm = open_on_rocm(1);
    CHECK(mmagen_gemm_load(gemm.get(), image.data(), image.size()) == 0);
    CHECK(mmagen_gemm_call(gemm.get(), "launch", fields.data(), fields.size(), nullptr,
                           stream.get(), nullptr) == 0);
    CHECK(mock.call("mock_capture_mode") == 0);
    CHECK(driver.enter() == 0);
    const Owned graph = driver.instantiate(driver.end_capture(stream.get()).get(), stream.get());
    CHECK(last_of_d() == 0);
    driver.launch_graph(graph.get(), stream.get());
    CHECK(last_of_d() == 2048);
  }
  unsetenv("MOCK_REPLAYS");
  CHECK(mock.call("hipSetDevice", 0) == 0);
  CHECK(mock.call("mock_live_objects") == objects);
}

TEST_CASE("on ROCm, a graph's workspace is zeroed outside it, and never goes to another owner") {
  const RocmMachine machine(mi300x, "");
  std::ignore = machine.load();
  Gpu gpu(Vendor::amd);
  Workspaces workspaces(gpu);
  std::vector<DeviceAddress> taken{workspaces.for_launch(100)};
  for (int graph = 0; graph < 2; ++graph) {
    gpu.driver().begin_capture(gpu.stream());
    const DeviceAddress address = workspaces.for_launch(100);
    CHECK(workspaces.for_launch(50) == address);
    gpu.driver().end_capture(gpu.stream());
    CHECK(!contains(taken, address));
    taken.push_back(address);
    std::vector<std::uint8_t> content(100, 1);
    gpu.download(content, address);
    CHECK(content == std::vector<std::uint8_t>(100));
  }
  CHECK(workspaces.for_launch(100) == taken.front());
}

TEST_CASE("on ROCm, a kernel may have as much LDS as its GPU does") {
  const RocmMachine machine(formatted("{},gfx950", mi300x), "");
  std::ignore = machine.load();
  for (const auto& [ordinal, kib] : {std::pair{0, 64}, {1, 160}}) {
    const auto driver = open_driver(Vendor::amd, ordinal);
    CHECK(driver->reserve_shared(nullptr, kib * 1024));
    CHECK(!driver->reserve_shared(nullptr, kib * 1024 + 1));
  }
}

}  // namespace
}  // namespace mmagen::testing
