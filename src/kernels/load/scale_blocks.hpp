// Threads put one input's scales for a k-block into the blocks that tcgen05.cp reads. A chunk of a
// block has a word of four scales for each of four rows, which are 32 apart.
#pragma once

#include <functional>

#include "kernels/pipeline/work.hpp"
#include "kernels/scale_reader.hpp"
#include "kernels/scope.hpp"
#include "plan/parts/tcgen05/stage.hpp"

namespace mmagen::kernels {

class ScaleBlocks {
 public:
  /// For thread number `thread` of `threads`.
  ScaleBlocks(Scope& b, KernelContext& context, const ScaleFillPlan& plan, ir::Value thread,
              int threads);

  /// Starts the loads, if they can be of whole words. The stage need not be free yet.
  void fetch(const Work& work, const ir::Value& k_first);
  /// Stores those words into the stage at `address`, or else loads and stores scale by scale.
  void store(const Work& work, const ir::Value& k_first, const ir::Value& address) const;

 private:
  struct Chunk {
    ir::Value row;    ///< Its first, in the tile.
    ir::Value block;  ///< Its first along K, in the k-block.
    ir::Value offset;
  };

  [[nodiscard]] int chunks() const { return plan_.into.bytes() / SharedTile::chunk_bytes; }
  [[nodiscard]] Chunk chunk_at(const ir::Value& index) const;
  void for_each_own_chunk(const std::function<void(const ir::Value& i, const Chunk&)>& body) const;
  [[nodiscard]] ScalePlace place_of(const Work& work, const ir::Value& k_first, const Chunk& chunk,
                                    const ir::Value& word) const;
  [[nodiscard]] ir::FunctionRef make_word_reader() const;

  Scope& b_;
  const ScaleFillPlan& plan_;
  ScaleReader reader_;
  ir::Value thread_;
  int threads_;
  ir::Value lies_in_words_;
  ir::Value has_words_;  ///< In this k-block.
  ir::Value words_;
};

}  // namespace mmagen::kernels
