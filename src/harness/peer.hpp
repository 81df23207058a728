#pragma once

#include "harness/workload.hpp"

namespace mmagen {

struct Peer {
  /// The fastest and, if it is close, the next. Empty if the library refuses the product.
  std::vector<Contestant> kernels;
  Computes computes = Computes::everything;
  std::vector<std::string> remarks;
};

/// Checks the library's kernels and runs their heats: those with the same epilogue or, if there are
/// none, those of the plain product.
Peer choose_peer(const Workload& workload);

}  // namespace mmagen
