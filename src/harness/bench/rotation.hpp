// Timed launches rotate through copies of their inputs, so that none finds its weights in L2. At a
// few times the L2's size, a kernel whose loads carry cache hints would still find some.
#pragma once

#include "harness/data/arena.hpp"
#include "harness/data/gemm_shape.hpp"
#include "plan/gemm.hpp"

namespace mmagen {

constexpr double full_rotation_bytes = 1e9;

/// The full rotation, or less if the arena has no room for so many workloads of `gemm` at once,
/// with their peers and so many contestants.
double rotation_bytes_for(const Arena& arena, const Gemm& gemm, std::size_t workloads,
                          std::size_t contestants);

/// How many copies of so many bytes fill a rotation.
std::size_t copies_in(double rotation_bytes, double bytes);

/// What to tell the user of a rotation that is short of the full one; else empty.
std::string remark_on_rotation(double bytes);

}  // namespace mmagen
