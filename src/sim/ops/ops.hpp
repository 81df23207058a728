// What each target operation does. One that must wait sets the warp's `waits_for`, and runs again.
#pragma once

#include "sim/call.hpp"

namespace mmagen::sim::ops {

void run(const Call& call);

// `run` hands each of these its share of the meanings.
void locate_thread(const Call& call);
void meet_threads(const Call& call);
void compute_number(const Call& call);
void access_memory(const Call& call);
void use_barrier(const Call& call);
void copy_asynchronously(const Call& call);
void use_buffers(const Call& call);
void multiply_matrices(const Call& call);
void use_tensor_memory(const Call& call);

void start_wgmma(const Call& call);
void start_tcgen05(const Call& call);

/// The barrier at `address`. Faults unless the warp knows of its initialisation.
Barrier& barrier_at(Block& block, const Agent& agent, Word address);
/// Ends the barrier's phase if it has its arrivals and bytes.
void check_phase(Cluster& cluster, Barrier& barrier);
void arrive(Cluster& cluster, Barrier& barrier, const Clock& clock);

/// Between `count` columns of a lane of tensor memory, from `address` on, and as many registers.
void read_tensor(Block& block, const Agent& agent, Word address, int lane, int count,
                 RegistersOf<Word> registers);
void write_tensor(Block& block, const Agent& agent, Word address, int lane, int count,
                  Registers registers);

[[noreturn]] void unknown(const Call& call);

}  // namespace mmagen::sim::ops
