// One operand's way into its ring, a chunk of each thread at a time, so that each instruction can
// have its own place among the products. K-blocks go by their numbers in KBlocks.
#pragma once

#include "kernels/load/buffer/buffer_source.hpp"

namespace mmagen::kernels {

class ChunkCopy {
 public:
  ChunkCopy() = default;
  ChunkCopy(const ChunkCopy&) = delete;
  ChunkCopy& operator=(const ChunkCopy&) = delete;
  virtual ~ChunkCopy() = default;

  /// Before the loads of a k-block.
  virtual void describe(const ir::Value& /*k_block*/) {}
  /// `stage` is the address of the k-block's tile.
  virtual void load(const ir::Value& k_block, const ir::Value& stage, const ir::Value& chunk) = 0;
  /// Stores what was loaded, unless the load went straight to its stage.
  virtual void write(const ir::Value& /*k_block*/, const ir::Value& /*chunk*/) {}
};

/// For buffer loads, and for scales, which are one chunk.
std::unique_ptr<ChunkCopy> chunk_copy(Scope& b, const CopyParts& parts, const KBlocks& k_blocks);

}  // namespace mmagen::kernels
