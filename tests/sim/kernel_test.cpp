// Small kernels with results that can be worked out by hand.
#include <numeric>

#include "harness/devices.hpp"
#include "ir/ops/matrix.hpp"
#include "ir/ops/memory.hpp"
#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/fragment_types.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

using namespace ir;
using enum Scalar;

/// A kernel with 4096 bytes of shared memory, on 256 words that hold their own indices.
struct Kernel {
  explicit Kernel(int threads = 32, std::string_view target = "sm_90", int wave = 32)
      : module{.target = find_target(target), .wave = wave},
        b({.name = "k", .side = Side::kernel, .launch = {threads, 1, 4096}}) {}

  std::vector<std::uint32_t> run() {
    const FunctionRef kernel = b.finish();
    std::vector<std::uint32_t> words(256);
    std::iota(words.begin(), words.end(), 0);
    const std::span bytes(reinterpret_cast<std::uint8_t*>(words.data()), 4 * words.size());
    sim::Simulator simulator(module);
    const Buffer buffer(simulator, bytes);
    simulator.launch(*kernel, 1, {buffer.argument()});
    simulator.download(bytes, buffer.address());
    for (const auto& [site, use] : simulator.bank_uses()) conflicts += use.conflicts;
    return words;
  }
  std::string fault() {
    return failure_of([&] { run(); }).second;
  }

  Module module;
  Builder b;
  Value memory = b.parameter("memory", pointer_to(u32));
  Value thread = b.let("thread", ops::thread_index(Vendor::nvidia));
  Value shared = ops::dynamic_shared(Vendor::nvidia);
  std::int64_t conflicts = 0;
};

TEST_CASE("sim: lanes branch, loop and return each on their own") {
  Builder steps({.name = "steps", .result = u32});
  const Value n = steps.variable("n", steps.parameter("start", u32));
  steps.loop("i", {.end = literal(u32, 1000)}, [&](const Value& i) {
    steps.when(n == 1, [&] { steps.give(i); });
    steps.when(n % 2 == 0, [&] { steps.assign(n, n / 2); }, [&] { steps.assign(n, n * 3 + 1); });
  });
  steps.give(1000);
  Kernel k(40);
  k.b.assign(k.memory[k.thread], call(steps.finish(), {k.thread}));
  const auto words = k.run();
  CHECK(words[0] == 1000);
  CHECK(words[6] == 8);
  CHECK(words[27] == 111);  // The Collatz steps of 27.
  CHECK(words[39] == 34);
  CHECK(words[40] == 40);
}

TEST_CASE("sim: bank conflicts are counted") {
  const auto conflicts = [](int stride_bytes, int words) {
    Kernel k;
    std::vector<Value> arguments(static_cast<std::size_t>(words), k.thread);
    arguments.insert(arguments.begin(), k.shared + k.thread * stride_bytes);
    k.b.run(ops::store_shared(u32, words, Vendor::nvidia), arguments);
    k.run();
    return k.conflicts;
  };
  CHECK(conflicts(4, 1) == 0);
  CHECK(conflicts(8, 1) == 1);
  CHECK(conflicts(128, 1) == 31);
  CHECK(conflicts(16, 4) == 0);
  CHECK(conflicts(128, 4) == 28);
}

TEST_CASE("sim: cp.async is done only after its wait, and for other lanes after a barrier") {
  const auto kernel = [](int pending, bool synchronizes) {
    auto k = std::make_unique<Kernel>();
    k->b.run(ops::copy_async(8, /*zero_fills=*/true),
             {k->shared + k->thread * 8, k->memory + k->thread * 2 + 100, 4});
    k->b.run(ops::commit_copies());
    k->b.run(ops::wait_for_copies(), {pending});
    if (synchronizes) k->b.run(ops::sync_warp(Vendor::nvidia));
    k->b.assign(k->memory[k->thread],
                ops::load_shared(u32, k->shared + k->thread * 4, Vendor::nvidia));
    return k;
  };
  const auto words = kernel(0, true)->run();
  CHECK(words[2] == 102);
  CHECK(words[3] == 0);
  CHECK(has(kernel(1, true)->fault(), "the asynchronous copy of lane 0 of warp 0"));
  CHECK(has(kernel(0, false)->fault(), "race at byte 4 of dynamic shared memory"));
}

TEST_CASE("sim: ldmatrix and movmatrix place elements as the PTX ISA draws them") {
  Kernel k;
  // Element i of the 8 x 8 matrix is i.
  k.b.run(ops::store_shared(u32, 1, Vendor::nvidia),
          {k.shared + k.thread * 4, k.thread * 0x20002 + 0x10000});
  k.b.run(ops::sync_warp(Vendor::nvidia));
  const Value x = k.b.declare({"x", u32, Storage::variable});
  for (const Order order : {Order::row, Order::col}) {
    k.b.run(ops::load_matrices(1, order), {x, k.shared + k.thread * 16});
    k.b.assign(k.memory[k.thread + 32 * static_cast<int>(order)], x);
  }
  k.b.assign(k.memory[k.thread + 64], ops::transpose_matrix(x));
  const auto words = k.run();
  CHECK(words[6] == (12 | 13 << 16));       // Row 1, columns 4 and 5.
  CHECK(words[32 + 6] == (33 | 41 << 16));  // Column 1, rows 4 and 5.
  CHECK(words[64 + 6] == words[6]);
}

TEST_CASE("sim: bad accesses and undefined arithmetic are faults") {
  const auto fault_of = [](const std::function<void(Kernel&)>& body) {
    Kernel k(64);
    body(k);
    return k.fault();
  };
  CHECK(has(fault_of([](Kernel& k) { k.b.assign(k.memory[cast(i32, k.thread) - 1], 0); }),
            "warp 0 of block 0, in k > memory[]: out-of-bounds write of 4 bytes at byte -4 of a "
            "buffer of 1024"));
  CHECK(has(fault_of([](Kernel& k) { k.b.run(ops::store_vector(u32, 2), {k.memory + 1, 0, 0}); }),
            "misaligned write at byte 4"));
  CHECK(has(fault_of([](Kernel& k) {
              k.b.run(ops::store_shared(u32, 1, Vendor::nvidia), {k.shared + 4096, 0});
            }),
            "out-of-bounds write of 4 bytes at byte 4096 of dynamic shared memory"));
  CHECK(has(fault_of([](Kernel& k) {
              k.b.run(ops::store_shared(u32, 1, Vendor::nvidia), {k.shared + 2, 0});
            }),
            "misaligned write"));
  CHECK(has(fault_of([](Kernel& k) {
              k.b.run(ops::store_shared(u32, 1, Vendor::nvidia), {k.shared, 0});
            }),
            "race at byte 0"));
  CHECK(has(fault_of([](Kernel& k) {
              k.b.let("x", ops::load_shared(u32, k.shared + 8, Vendor::nvidia));
            }),
            "read of unwritten memory at byte 8"));
  CHECK(has(fault_of([](Kernel& k) {
              k.b.when(k.thread < 40, [&] { k.b.run(ops::sync_block(Vendor::nvidia)); });
            }),
            "warp 1 of block 0, in k > sync_block: every lane must take part"));
  CHECK(has(fault_of([](Kernel& k) { k.b.let("x", cast(i32, k.thread / 32 + 1) * (1 << 30)); }),
            "2 * 1073741824 is undefined"));
}

TEST_CASE("sim: MFMA's broadcasts take A from one block and B from other lanes") {
  const Instruction instruction =
      resolve_one(R"({"target":"gfx942","shape":[4,4,1],"dtypes":{"a":"f32"}})").instruction();
  const ops::Fragments types = kernels::fragment_types(instruction);
  Kernel k(64, "gfx942", 64);
  const auto fragment = [&](Role role) {
    return k.b.declare(fragment_of(std::string(name_of(role)), types.at(role), Storage::variable),
                       0);
  };
  const Value a = fragment(Role::a);
  const Value b = fragment(Role::b);
  const Value c = fragment(Role::c);
  for (const Value& input : {a, b}) k.b.assign(input[0], cast(f32, k.thread));
  k.b.run(ops::amd_mma(instruction, types), {c, a, b, c, /*cbsz*/ 2, /*abid*/ 1, /*blgp*/ 2});
  k.b.assign(k.memory[k.thread], cast(u32, c[3]));
  // Lane 18 is column 2 of block 4. Row 3 of A is block 5's, in lane 23, and B is lane 50's.
  CHECK(k.run()[18] == 23 * 50);
}

TEST_CASE("sim: a shape past the limit is refused with one that is not") {
  const auto [status, message] = failure_of([] { simulated_multiplies({8192, 8192, 8192}); });
  CHECK(status == Exit::refused);
  CHECK(has(message, "try 4096x4096x4096"));
}

TEST_CASE("sim: every row of the table gives the exact product") {
  const Finished all = mmagen({"matrix", "--on", "sim", "--no-compile"});
  INFO(all.output);
  CHECK(has(all.output, " 0 failed, 0 skipped"));
  const Finished varied =
      mmagen({"matrix", "--on", "sim", "--no-compile", "--variations", "--sample", "60"});
  INFO(varied.output);
  CHECK(has(varied.output, " 0 failed, 0 skipped"));
}

}  // namespace
}  // namespace mmagen::testing
