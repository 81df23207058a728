#pragma once

#include "gpu/peers/library.hpp"

namespace mmagen::cuda {

/// Compresses the sparse input once for each copy. Gives a kernel for every algorithm, and for the
/// winner of the library's own search, which may split K; none with a bias, an activation or
/// scales. Fails if the library refuses the product.
PeerLibrary cusparselt();

}  // namespace mmagen::cuda
