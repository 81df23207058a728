// The peer's calls, against a hipBLASLt that computes on the host.
#include "gpu/mock_rocm.hpp"
#include "harness/bench/gpu_arena.hpp"
#include "harness/bench/peer.hpp"
#include "test_arena.hpp"

namespace mmagen::testing {
namespace {

/// How many algorithms hipBLASLt offers. Each must be right.
std::size_t right_algorithms(Arena& arena, const std::string& keys, int batches = 1) {
  INFO(keys);
  const Workload workload(Gemm(gemm_spec("gfx950", keys)), {13, 22, 96}, batches, arena,
                          small_rotation);
  const std::vector<Contestant> kernels =
      arena.peers(present(workload.problem(Computes::everything)));
  for (const Contestant& kernel : kernels)
    CHECK(failure_of([&] { workload.check(kernel); }).second.empty());
  return kernels.size();
}

TEST_CASE("hipBLASLt is asked for the spec's product") {
  const RocmMachine machine("gfx950", "");
  const SharedLibrary mock = machine.load();
  const int objects = mock.call("mock_live_objects");
  {
    GpuArena arena(Vendor::amd, Separation::none);
    for (
        const char* keys :
        {R"("dtypes": {"a": "bf16", "d": "bf16"})", R"("dtypes": {"a": "tf32"})",
         R"("dtypes": {"a": "f16", "acc": "f16", "d": "f16"})", R"("dtypes": {"a": "f32"})",
         R"("dtypes": {"a": "f64"})", R"("dtypes": {"a": "s8"})",
         R"("dtypes": {"a": "e4m3fnuz", "b": "e5m2fnuz", "d": "bf16"}, "fast_accumulate": true)",
         R"("dtypes": {"a": "e4m3", "b": "e5m2", "d": "e4m3"})",
         R"("dtypes": {"a": "f16"}, "layout": {"a": "col", "b": "row", "d": "col"})",
         R"("dtypes": {"a": "f16", "c": "f32", "d": "f16"}, "epilogue": {"bias": true, "activation": "relu"})",
         R"("dtypes": {"a": "f16"}, "epilogue": {"beta": true, "activation": "gelu_tanh"})",
         R"("dtypes": {"a": "e4m3fnuz", "d": "bf16"}, "scale": {"format": "f32", "block": "tensor"})",
         R"("dtypes": {"a": "e4m3", "d": "bf16"}, "scale": {"format": "f32", "block": "row"})",
         R"("dtypes": {"a": "mxfp8", "d": "bf16"})", R"("dtypes": {"a": "mxfp4", "d": "bf16"})"})
      CHECK(right_algorithms(arena, keys) == 3);
    CHECK(right_algorithms(arena, R"("dtypes": {"a": "f16"}, "batched": true)", 3) == 3);
    for (const char* keys :
         {R"("dtypes": {"a": "s4"})",
          R"("dtypes": {"a": "f16"}, "sparsity": {"pattern": "2:4", "operand": "b"})",
          R"("dtypes": {"a": "e4m3"}, "scale": {"format": "f32", "block": 128})"})
      CHECK(right_algorithms(arena, keys) == 0);
  }
  CHECK(mock.call("mock_live_objects") == objects);
}

}  // namespace
}  // namespace mmagen::testing
