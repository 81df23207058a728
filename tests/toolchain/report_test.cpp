#include "toolchain/report.hpp"

#include "testing.hpp"
#include "toolchain/external.hpp"

namespace mmagen::testing {
namespace {

/// The report of the one kernel in CUDA `source`, as ptxas really words it.
KernelReport report_on(const std::string& source) {
  const Target& target = *find_target("sm_90a");
  const std::vector<KernelReport> reports =
      assemble_ptx(compile_cuda(source, target, {}), target, {}).reports;
  REQUIRE(reports.size() == 1);
  CHECK(reports.front().kernel == "slow");
  return reports.front();
}

TEST_CASE("a stack frame, shared memory and spills are read from ptxas") {
  if (!can_compile_for(*find_target("sm_90a"))) return;
  const KernelReport stack = report_on(R"(extern "C" __global__ void slow(int* p) {
    __shared__ volatile int s[100]; volatile int a[32]; a[p[0]] = s[p[2]]; s[p[3]] = p[1] = a[p[1]]; })");
  CHECK(stack.stack_bytes == 128);
  CHECK(stack.shared_bytes == 400);
  const KernelReport spills =
      report_on(R"(extern "C" __global__ __launch_bounds__(1024, 2) void slow(volatile int* p) {
    int a[64];
    _Pragma("unroll") for (int i = 0; i < 64; ++i) a[i] = p[i];
    _Pragma("unroll") for (int i = 0; i < 64; ++i) p[i] = a[63 - i]; })");
  CHECK(spills.registers == 32);
  CHECK(spills.spill_bytes > 0);
}

TEST_CASE("serialised wgmma is read from ptxas") {
  if (!can_compile_for(*find_target("sm_90a"))) return;
  const KernelReport report = report_on(R"cuda(extern "C" __global__ void slow(float* p, long a) {
    float d[4] = {};
    asm volatile("wgmma.fence.sync.aligned;");
    for (int i = 0; i < 2; ++i) {
      asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %4, 1, 1, 1, 0, 0;"
                   : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(a));
      d[0] *= p[i];  // While the product is still running.
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
    p[0] = d[0] + d[1] + d[2] + d[3]; })cuda");
  CHECK(has(report.serialised, "C75"));
  CHECK(report.is_slow());
}

TEST_CASE("LDS and a stack frame are read from AMD's assembly") {
  const Target& target = *find_target("gfx942");
  if (!can_compile_for(target)) return;
  const std::vector<KernelReport> reports =
      reports_from_amdgcn(compile_hip(R"(extern "C" __attribute__((global)) void slow(int* p) {
    __attribute__((shared)) volatile int s[100]; volatile int a[1000]; a[p[0]] = s[p[2]]; s[p[3]] = p[1] = a[p[1]]; })",
                                      target, 64));
  REQUIRE(reports.size() == 1);
  CHECK(reports.front().kernel == "slow");
  CHECK(reports.front().shared_bytes == 400);
  CHECK(reports.front().stack_bytes >= 4000);
}

}  // namespace
}  // namespace mmagen::testing
