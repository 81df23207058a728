#pragma once

#include "harness/bench/workload.hpp"

namespace mmagen {

struct Peer {
  /// The peer's own data, if the library has no kernel for the spec's types.
  std::shared_ptr<const Workload> stand_in;
  std::string difference;  ///< From the spec's inputs, if there is one: "with bf16 weights".
  /// The library's fastest kernel and, if it is close, the next. Empty if it refuses the product.
  std::vector<Contestant> kernels;
  Computes computes = Computes::everything;
  double weight_bytes = 0;  ///< Of the B that it reads.
  std::vector<std::string> remarks;
};

/// Whether a library is to make use of a spec's sparsity.
enum class Zeros : std::uint8_t { skipped, multiplied };

/// Checks the library's kernels and times them briefly: those with the same epilogue or, if there
/// are none, those of the plain product. Whatever fails becomes a remark.
Peer choose_peer(const Workload& workload, Zeros zeros = Zeros::skipped);

}  // namespace mmagen
