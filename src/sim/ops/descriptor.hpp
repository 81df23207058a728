// Reads a tile as wgmma and tcgen05 do: from the descriptor's bits alone, by the PTX ISA's
// "Canonical Layouts". It shares nothing with the code that lays tiles out.
#pragma once

#include "sim/memory/block_memory.hpp"

namespace mmagen::sim::ops {

constexpr Word field(Word word, int first, int count) { return (word >> first) & low_bits(count); }

struct TileRead {
  Word descriptor = 0;
  bool transposed = false;  ///< M- or N-major.
  int bits = 0;             ///< Of an element.
  int room = 0;             ///< The bits of a chunk that each of its elements accounts for.
  int first = 0;            ///< The first row of A, or column of B.
  int count = 0;
  int depth = 0;
};

/// Appends `count` x `depth` codes, with K contiguous.
void read_tile(BlockMemory& shared, const Agent& agent, const TileRead& tile,
               std::vector<Word>& codes);

}  // namespace mmagen::sim::ops
