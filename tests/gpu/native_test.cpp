#include "gpu/native.hpp"

#include <filesystem>

#include "testing.hpp"

namespace mmagen::testing {
namespace {

TEST_CASE("native stands for each of the driver's GPUs that has matrix instructions") {
  const ScratchFolder folder;
  std::ignore = folder.write("driver.cpp", R"(extern "C" {
    int capabilities[] = {90, 61, 86, 90};
    int cuInit(unsigned) { return 0; }
    int cuDeviceGetCount(int* count) { *count = 4; return 0; }
    int cuDeviceGet(int* device, int ordinal) { *device = ordinal; return 0; }
    int cuDeviceGetAttribute(int* value, int number, int device) {
      *value = number == 75 ? capabilities[device] / 10 : capabilities[device] % 10;
      return 0;
    }})");
  std::ignore =
      folder.write("x.json", R"({"target":"Native","shape":[16,8,16],"dtypes":{"a":"f16"}})");
  const Finished run = shell(folder, formatted(R"('{}' -shared -fPIC driver.cpp -o libcuda.so.1
    export LD_LIBRARY_PATH=$PWD
    "$0" --spec x.json --target sm_90a,sm_86 -o listed.cuh
    "$0" --spec x.json | cmp - listed.cuh
    "$0" --spec x.json --target native | cmp - listed.cuh)",
                                               host_compiler()));
  INFO(run.output << run.errors);
  CHECK(run.status == 0);
}

TEST_CASE("native without a GPU is status 3, and says what to write") {
  if (std::filesystem::exists("/dev/kfd")) return;
  const Finished run =
      shell(ScratchFolder(), R"(CUDA_VISIBLE_DEVICES=-1 "$0" list --target native)");
  CHECK(run.status == 3);
  CHECK(has(run.errors, "name one, such as sm_90a"));
}

TEST_CASE("AMD's GPUs are read from the driver's nodes") {
  const ScratchFolder folder;
  for (int node = 0; const int version : {0, 90010, 90402, 100300, 120001, 90402}) {
    std::filesystem::create_directory(folder.path(std::to_string(node)));
    std::ignore = folder.write(formatted("{}/properties", node++),
                               formatted("simd_count 4\ngfx_target_version {}\n", version));
  }
  CHECK(join(texts(amd_targets_in(folder.path("")), &Target::name), " ") ==
        "gfx1201 gfx90a gfx942");
  CHECK(amd_targets_in(folder.path("none")).empty());
}

}  // namespace
}  // namespace mmagen::testing
