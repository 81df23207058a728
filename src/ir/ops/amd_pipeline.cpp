#include "ir/ops/amd_pipeline.hpp"

#include "ir/meaning.hpp"
#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "support/text.hpp"

namespace mmagen::ir::ops {
namespace {

using enum Scalar;

Variable descriptor(Storage storage = Storage::value) {
  return array_of("descriptor", u32, 4, storage);
}

/// The compiler moves no memory access across it, and adds no wait of its own.
FunctionRef in_asm(Meaning meaning, std::string name, std::string summary,
                   const std::vector<Variable>& parameters, std::vector<std::string> lines) {
  return operation(std::move(name), std::move(summary), none, parameters,
                   {.meaning = meaning, .effects = Effects::memory, .assembly = std::move(lines)});
}

}  // namespace

FunctionRef describe_buffer(const Target& target) {
  Builder b({.name = "describe_buffer",
             .summary = "A raw buffer. A load whose offset is not below `bytes` gives zeros."});
  const Value words = b.parameter(descriptor(Storage::output));
  const Value address = b.parameter("address", u64);
  b.assign(words[0], cast(u32, address));
  b.assign(words[1], cast(u32, address >> 32));
  b.assign(words[2], b.parameter("bytes", u32));
  // A format, which must not be 0. RDNA also needs OOB_SELECT = 3 to check raw offsets.
  b.assign(words[3], hexadecimal(u32, target.waves.front() == 32 ? 0x31004000 : 0x20000));
  return b.finish();
}

FunctionRef buffer_load() {
  const std::string name = "llvm.amdgcn.raw.buffer.load.v4i32";
  constexpr Vector four_words{.count = 4};
  return operation(
      "buffer_load", "", none,
      {array_of("words", u32, 4, Storage::output), descriptor(), {"offset", u32}},
      {.meaning = Meaning::buffer_load,
       .effects = Effects::memory,
       .intrinsic = Intrinsic{
           name,
           name,
           {{"descriptor", four_words}, {"offset", Vector{}}, {"", Vector{}}, {"", Vector{}}},
           four_words}});
}

FunctionRef buffer_load_to_lds() {
  return operation(
      "buffer_load_to_lds",
      "Each lane's 16 bytes follow the last one's in LDS. It is asm because the compiler would "
      "wait "
      "for all such loads before any read of LDS. The s_nop covers the hazards of m0 and the "
      "descriptor.",
      none, {{"destination", u32}, descriptor(), {"offset", u32}},
      {.meaning = Meaning::buffer_load_to_lds,
       .effects = Effects::memory,
       .assembly = {"s_nop 4", "buffer_load_dwordx4 $offset, $descriptor, 0 offen lds"},
       .constraints = {"{m0}", "s", "v"}});
}

FunctionRef wait_for_loads() {
  return in_asm(Meaning::wait_for_loads, "wait_for_loads",
                "Waits until all but this wave's latest `pending` loads are done.",
                {immediate("pending")}, {"s_waitcnt vmcnt($pending)"});
}

// Not in asm, so that the compiler leaves out its own waits for the same reads.
FunctionRef wait_for_lds(const Target& target) {
  Operation definition{.meaning = Meaning::wait_for_lds, .effects = Effects::memory};
  if (target.generation == Generation::rdna4) {
    definition.intrinsic = {"llvm.amdgcn.s.wait.dscnt", "", {{}}};
    definition.statements = {
        R"(__attribute__((device)) void wait_dscnt(short) __asm("llvm.amdgcn.s.wait.dscnt");)",
        "wait_dscnt(0);"};
  } else {
    const int counts = target.generation == Generation::rdna3 ? 0xfc07 : 0xc07f;
    definition.intrinsic = {"llvm.amdgcn.s.waitcnt", "", {{.constant = counts}}};
    definition.statements = {
        formatted("__builtin_amdgcn_s_waitcnt({:#x});  // lgkmcnt(0)", counts)};
  }
  return operation("wait_for_lds", "", none, {}, definition);
}

FunctionRef bare_barrier(const Target& target) {
  std::vector<std::string> lines{"s_barrier"};
  if (target.generation == Generation::rdna4) lines = {"s_barrier_signal -1", "s_barrier_wait -1"};
  return in_asm(Meaning::bare_barrier, "barrier",
                "Unlike __syncthreads, it leaves loads from global memory in flight.", {}, lines);
}

FunctionRef sched_barrier() {
  return operation("keep_order", "The compiler moves no instruction across this.", none, {},
                   {.meaning = Meaning::hint,
                    .effects = Effects::memory,
                    .intrinsic = Intrinsic{"llvm.amdgcn.sched.barrier", "", {{}}},
                    .statements = {"__builtin_amdgcn_sched_barrier(0);"}});
}

FunctionRef keep_registers(const std::vector<Value>& arrays) {
  std::vector<Variable> parameters;
  parameters.reserve(arrays.size());
  for (const Value& array : arrays)
    parameters.emplace_back(*array.variable()).storage = Storage::value;
  return operation("keep_registers",
                   "Without it, the compiler may move a product down, or give its result the "
                   "registers that the next read needs.",
                   none, parameters,
                   {.meaning = Meaning::hint,
                    .effects = Effects::warp_wide,
                    .assembly = {""},
                    .constraints = std::vector<std::string>(arrays.size(), "v")});
}

Value in_scalar_registers(const Value& value) {
  Builder b({.name = "in_scalar_registers",
             .summary = "As a descriptor must be.",
             .result = value.type()});
  const Value given = b.parameter("value", value.type());
  // Unless its source is hidden, the compiler drops the read of the first lane.
  const auto word = [](const Value& bits) {
    return warp_uniform(opaque(Vendor::amd, cast(u32, bits)), Vendor::amd);
  };
  const bool is_wide = bits_of(value.type().scalar) == 64;
  b.give(cast(value.type(),
              is_wide ? cast(u64, word(given)) | cast(u64, word(given >> 32)) << 32 : word(given)));
  return call(b.finish(), {value});
}

Value pinned_scalar(const Value& value) {
  return call(operation("pinned_scalar",
                        "Or the compiler gathers all the loop's scalar arithmetic at its head.",
                        value.type(), {{"value", value.type()}},
                        {.meaning = Meaning::opaque,
                         .effects = Effects::warp_wide,
                         .statements = {R"(asm volatile("" : "+s"(value));)", "return value;"},
                         .number = 's'}),
              {value});
}

FunctionRef set_priority() {
  return operation("set_priority", "", none, {immediate("level")},
                   {.meaning = Meaning::hint,
                    .effects = Effects::memory,
                    .intrinsic = Intrinsic{"llvm.amdgcn.s.setprio", "", {{"level"}}},
                    .source = "__builtin_amdgcn_s_setprio($level)"});
}

}  // namespace mmagen::ir::ops
