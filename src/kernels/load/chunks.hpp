// One thread's share of a tile in shared memory: the same 16-byte chunk of several lines.
#pragma once

#include "kernels/load/copy.hpp"

namespace mmagen::kernels {

class Chunks {
 public:
  static constexpr int bytes = Gemm::vector_bytes;

  /// `prefix` keeps its names apart from another's in the same function.
  Chunks(Scope& b, const CopyParts& parts, ir::Value k_block, const ir::Value& thread,
         const std::string& prefix = "");

  /// The lines from one of a thread's chunks to the next, and how many it has.
  static int line_step(const CopyParts& parts);
  static int count(const CopyParts& parts);

  /// False in the threads that a small tile, or a line shorter than its pitch, has no chunk for.
  [[nodiscard]] ir::Value exist() const;
  /// `body(number)`
  void unrolled(const ir::Builder::LoopBody& body) const;
  /// `body(line, address)`
  void looped(const std::function<void(const ir::Value&, const ir::Value&)>& body) const;
  [[nodiscard]] ir::Value address_of(const ir::Value& line) const;
  /// Stores the chunk that lies `lines` on from the one at `address`.
  void store(const ir::Value& address, const ir::Value& lines,
             const std::function<ir::Value(const ir::Value&)>& word_at) const;

  const ir::Value first_line;
  const ir::Value byte;

 private:
  Scope& b_;
  const CopyParts& parts_;
  const SharedTile& tile_ = parts_.ring.operand.tile;
  ir::Value k_block_;
};

}  // namespace mmagen::kernels
