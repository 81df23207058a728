#include "sim/ops/ops.hpp"

namespace mmagen::sim::ops {

void run(const Call& call) {
  using enum ir::Meaning;
  // The first meaning under each heading, from the last heading up.
  constexpr std::array<std::pair<ir::Meaning, void (*)(const Call&)>, 8> headings{{
      {tensor_allocate, use_tensor_memory},
      {mma, multiply_matrices},
      {copy_async, copy_asynchronously},
      {barrier_init, use_barrier},
      {load_vector, access_memory},
      {pack_pair, compute_number},
      {first_lane_value, meet_threads},
      {lane_index, locate_thread},
  }};
  for (const auto& [first, run_one] : headings) {
    if (call.operation.meaning >= first) return run_one(call);
  }
}

void unknown(const Call& call) {
  fail(Exit::bug, "the simulator lacks meaning {}", static_cast<int>(call.operation.meaning));
}

}  // namespace mmagen::sim::ops
