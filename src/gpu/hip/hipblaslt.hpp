#pragma once

#include "gpu/peers/library.hpp"

namespace mmagen::hip {

/// The hipBLASLt of the release of ROCm that is loaded.
PeerLibrary hipblaslt();

}  // namespace mmagen::hip
