// What AMD's main loops are made of: buffer loads, counted waits, and hints to the scheduler.
#pragma once

#include "ir/builder.hpp"

namespace mmagen::ir::ops {

/// The size of a buffer that is in use, and so an offset that lies outside any. LLVM before 21
/// would select a power of two in a vector register, where a descriptor cannot be.
constexpr std::uint32_t buffer_limit = 0x7ffffff0;

/// (descriptor, address, bytes), where the first is an array of four words and the second a u64.
FunctionRef describe_buffer(const Target& target);
/// (words, descriptor, offset). The descriptor is the same in every lane.
FunctionRef buffer_load();
/// (destination, descriptor, offset), with one destination for the wave. The compiler knows nothing
/// of it, so the kernel must wait for it with `wait_for_loads`.
FunctionRef buffer_load_to_lds();

FunctionRef wait_for_loads();  ///< <pending>
FunctionRef wait_for_lds(const Target& target);
FunctionRef bare_barrier(const Target& target);

/// The compiler moves no instruction across it.
FunctionRef sched_barrier();
/// (arrays like these): holds their values in registers up to here. After a product, it keeps that
/// from being moved down, and its result from taking the registers of its inputs.
FunctionRef keep_registers(const std::vector<Value>& arrays);
/// A 32- or 64-bit integer that is the same in every lane, in scalar registers. LLVM may compute
/// such a value in vector registers, and does not move it back for asm that needs it in scalar
/// ones.
Value in_scalar_registers(const Value& value);
/// An integer that is computed from only such values. It is computed here, and not sooner or later.
Value pinned_scalar(const Value& value);
FunctionRef set_priority();  ///< <level>

}  // namespace mmagen::ir::ops
