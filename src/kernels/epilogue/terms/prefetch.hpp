// For a term that loads a vector only after the main loop, where nothing would hide a miss.
#pragma once

#include "kernels/epilogue/term.hpp"

namespace mmagen::kernels {

/// Brings to L1 the warp's entries for a tile's rows, or for its columns.
void prefetch_entries(Scope& b, const TermContext& context, const Work& work, bool of_columns,
                      const std::function<ir::Value(const ir::Value& line)>& address_of);

}  // namespace mmagen::kernels
