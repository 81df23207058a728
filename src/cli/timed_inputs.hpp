// What `bench` and `tune` share: their specs and shapes, and the GPU with its compilers.
#pragma once

#include "cli/inputs.hpp"
#include "harness/bench/compile_queue.hpp"
#include "harness/data/arena.hpp"

namespace mmagen::cli {

/// Gemms with one target each. Refuses them if one is unreadable or none is possible.
Inputs timed_inputs(const Options& options);

/// Those of --suite, then those of --shape. With neither, dynamic sizes are 4096.
std::vector<GemmShape> timed_shapes(const Options& options, const Spec& spec);
/// `spec`, with the shape's sizes for those that it or --fix makes constants. With --layers,
/// those are N and K by default, as in a model.
Spec sized_for(const Options& options, Spec spec, const GemmShape& shape);
int batches_of(const Options& options, const Spec& spec);
Separation separation_of(const Options& options);

/// Compiles for this GPU, by the route of --via.
CompileQueue queue_for(const Options& options, const CudaDevice& gpu);

}  // namespace mmagen::cli
