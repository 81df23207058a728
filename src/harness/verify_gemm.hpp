#pragma once

#include "harness/devices.hpp"
#include "harness/gemm_launch.hpp"

namespace mmagen {

/// For sizes that nobody chose: no multiple of any tile.
constexpr GemmShape ragged_shape(On on) {
  return on == On::gpu ? GemmShape{1000, 1032, 520} : GemmShape{264, 280, 328};
}
constexpr int gemm_trials = 2;

/// Runs the launcher twice: on small integers, whose product must be exact, and on normal data with
/// padded strides. Nothing around D may change. Fails on a wrong result; else says what it checked.
std::string verify_gemm(const Resolution& resolution, const ir::Module& module,
                        const GemmShape& shape, Device& device);

}  // namespace mmagen
