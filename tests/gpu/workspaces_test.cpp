#include <set>

#include "gpu/capturing_driver.hpp"
#include "gpu/workspaces.hpp"

namespace mmagen::testing {
namespace {

struct Fixture {
  const SharedLibrary& driver = capturing_driver();
  Gpu gpu{Vendor::nvidia, 0};
  Workspaces workspaces{gpu};
  std::array<char, 2> streams{};

  DeviceAddress on(std::size_t stream, std::size_t bytes) {
    gpu.use_stream(&streams.at(stream));
    return workspaces.for_launch(bytes);
  }

  /// Of launches on stream 0.
  std::vector<DeviceAddress> captured(std::uintptr_t graph, const std::vector<std::size_t>& sizes) {
    REQUIRE(driver.call("mock_begin_capture", streams.data(), graph) == 0);
    std::vector<DeviceAddress> found(sizes.size());
    std::ranges::transform(sizes, found.begin(), [&](std::size_t bytes) { return on(0, bytes); });
    REQUIRE(driver.call("mock_end_capture", streams.data()) == 0);
    return found;
  }

  bool is_zeroed(DeviceAddress address, std::size_t bytes) {
    std::vector<std::uint8_t> content(bytes);
    gpu.download(content, address);
    return content == std::vector<std::uint8_t>(bytes);
  }

  [[nodiscard]] int allocations() const { return driver.call("mock_allocations"); }
};

TEST_CASE_METHOD(Fixture, "each stream keeps one zeroed workspace, which grows") {
  const DeviceAddress first = on(0, 1000);
  CHECK(is_zeroed(first, 1000));
  CHECK(on(1, 1000) != first);
  CHECK(on(0, 10) == first);
  const DeviceAddress grown = on(0, 1001);
  CHECK(is_zeroed(grown, 2000));
  CHECK(on(0, 2000) == grown);
  CHECK(allocations() == 2);
}

TEST_CASE_METHOD(Fixture, "a graph has its own workspaces until it is destroyed") {
  const DeviceAddress eager = on(0, 1000);
  const std::vector first = captured(1, {1000, 500, 3000});
  const std::vector second = captured(2, {1000});
  CHECK(first[1] == first[0]);
  CHECK(std::set{eager, first[0], first[2], second[0]}.size() == 4);
  CHECK(is_zeroed(first[2], 3000));
  CHECK(on(0, 1000) == eager);

  CHECK(driver.call("mock_destroy_graph", std::uintptr_t{1}) == 2);
  CHECK(captured(3, {2000}).front() == first[2]);
  CHECK(on(1, 1000) == first[0]);
  CHECK(allocations() == 4);
  CHECK(!contains(first, captured(4, {1000}).front()));
}

}  // namespace
}  // namespace mmagen::testing
