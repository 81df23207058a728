// One consumer warp rounds its rows of a tile and sends them to D in pieces, through buffers of its
// own, so it never waits for another warp. The last pieces may stay in registers for a while.
#pragma once

#include "kernels/gemm/tile_columns.hpp"
#include "kernels/gemm/work_list.hpp"

namespace mmagen::kernels {

/// The elements of D in 16 bytes. TMA stores whole chunks, even past the end of a row, so its map
/// must end at the last whole one.
int chunk_columns(const HopperPlan& plan);
/// Whether a row of D can end inside a chunk.
bool may_be_ragged(const HopperPlan& plan);

/// Something of the tile's rows and its like of the columns, as those of D's lines and along them.
template <class T>
std::pair<T, T> as_in_d(const HopperPlan& plan, const T& of_rows, const T& of_cols) {
  return plan.gemm.layout_d == Order::row ? std::pair{of_rows, of_cols}
                                          : std::pair{of_cols, of_rows};
}

class TmaEpilogue {
 public:
  /// Declares, in the consumer `b`, what lasts from tile to tile.
  TmaEpilogue(Scope& b, const HopperConstants& c, ir::Value d_map, ir::Value warp);

  /// The gemm without the terms that this class applies: the activation, and scales or a bias along
  /// columns.
  [[nodiscard]] const Gemm& rest() const { return rest_; }
  /// For `rest()` to fill before each `store`; empty unless both it and this class have factors.
  [[nodiscard]] const ir::Value& excess() const { return excess_; }
  /// Before the tile's products.
  void begin(const Work& work);
  /// `rows` is the place of the warp's rows in its first strip. Nothing may be held any more.
  void store(int strip, const ir::Value& results, const TilePlace& rows) const;
  void send_one_held() const;
  void send_all_held() const;

 private:
  [[nodiscard]] ir::FunctionRef make_send() const;
  [[nodiscard]] ir::Value first_column(const ir::Value& piece) const;
  void take_piece(const ir::Value& into, const ir::Value& first, const ir::Value& results,
                  const ir::Value& piece) const;
  void send(const ir::Value& words, const ir::Value& piece, const TilePlace& rows) const;
  void send_held(const ir::Value& index) const;

  Scope& b_;
  const HopperConstants& c_;
  const HopperPlan& plan_;
  Gemm rest_;
  ir::Value map_;
  ir::Value warp_;
  ir::Value piece_cols_;
  ir::FunctionRef send_;
  ir::Value sent_;
  std::optional<TileColumns> scales_;
  std::optional<TileColumns> bias_;
  ir::Value excess_;
  ir::Value first_own_row_;
  ir::Value held_;
  ir::Value next_held_;
  std::vector<ir::Value> held_rows_;  ///< Where each strip is stored.
  ir::Value held_col_;
  ir::Value held_batch_;
};

}  // namespace mmagen::kernels
