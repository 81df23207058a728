// Loads, stores and copies. Each access is aligned to its whole size, which is at most 16 bytes.
// A written value may be any variable or any element of an array.
#pragma once

#include "ir/builder.hpp"

namespace mmagen::ir::ops {

/// (x, ..., memory) for 1, 2 or 4 adjacent values; `memory` is a pointer to any type.
FunctionRef load_vector(Scalar type, int count);
FunctionRef store_vector(Scalar type, int count);  ///< (memory, x, ...)

/// The same for 4- or 8-byte values in global memory, past the SM's own cache. On AMD they are
/// plain accesses, since `count_in` there writes back and invalidates the caches.
FunctionRef load_from_l2(Scalar type, int count, Vendor vendor);
FunctionRef store_to_l2(Scalar type, int count, Vendor vendor);
/// Adds 1 to the u32 at `counter` in global memory, and gives the old value. What came before each
/// earlier count is visible after this one. One lane counts for its warp, between two sync_warp.
Value count_in(const Value& counter, Vendor vendor);

/// Aligned to SharedTile::alignment.
Value dynamic_shared(Vendor vendor);
/// Of a shared variable, which is aligned to at least 128 bytes.
Value shared_address(const Value& array);

Value load_shared(Scalar type, const Value& address, Vendor vendor);
/// (x, ..., address) for values of 4 or 8 bytes.
FunctionRef load_shared_vector(Scalar type, int count, Vendor vendor);
/// (address, x, ...)
FunctionRef store_shared(Scalar type, int count, Vendor vendor);

/// ldmatrix, from sm_75 and PTX 6.5: (x, ..., row) for 1, 2 or 4 matrices. Order::col transposes.
FunctionRef load_matrices(int count, Order order);
/// stmatrix, from sm_90: (row, x, ...).
FunctionRef store_matrices(int count = 4, Order order = Order::row);

/// cp.async, from sm_80, of 4, 8 or 16 bytes: (destination, source), then `source_bytes` if
/// `zero_fills`.
FunctionRef copy_async(int bytes, bool zero_fills);
FunctionRef commit_copies();
FunctionRef wait_for_copies();      ///< <pending>
FunctionRef arrive_after_copies();  ///< (barrier)

/// (memory), on NVIDIA.
FunctionRef prefetch_to_l1();

}  // namespace mmagen::ir::ops
