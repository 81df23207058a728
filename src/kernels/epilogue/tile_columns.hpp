// A number for each of a tile's columns, such as a bias, fetched before the main loop so that its
// latency hides. Each lane keeps two of every 64 columns, and shuffles hand them to the lanes whose
// results need them.
#pragma once

#include "kernels/epilogue/term.hpp"

namespace mmagen::kernels {

class TileColumns {
 public:
  using Function = std::function<ir::Value(const ir::Value&)>;

  /// `load` gives a column's `bits` in a u32.
  TileColumns(Scope& b, std::string name, int bits, int tile_n, const Work& work,
              const Function& load);

  /// Combines each result of a subtile with the number that `decode` makes of its column's bits.
  void apply(Results& results, ir::Value (*combine)(const ir::Value&, const ir::Value&),
             const Function& decode) const;

 private:
  std::string name_;
  int words_per_pair_;
  ir::Value words_;
};

}  // namespace mmagen::kernels
