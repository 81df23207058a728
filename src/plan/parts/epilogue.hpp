// From the accumulator to D.
#pragma once

#include "layout/shared_tile.hpp"
#include "plan/parts/accumulator.hpp"
#include "plan/parts/pairs.hpp"
#include "plan/parts/terms.hpp"

namespace mmagen {

/// Warps send their rows of D in subtiles, through buffers in shared memory.
struct BufferedStorePlan {
  /// What empties a buffer. TMA cannot scatter, and stops at the end of a group only where all
  /// groups lie in one matrix.
  enum class Exit : std::uint8_t { tma, lanes };

  Exit exit = Exit::tma;
  Element type{};
  Order order{};
  SharedTile subtile;  ///< As it lies in D.
  Layout layout;       ///< Of a subtile's results, as the kernel has them.
  int subtile_cols =
      0;  ///< Of the accumulator, as is the overlap. Pairs may make half as many of D.
  /// In one atom. Where the tile's width is no multiple of a subtile's, the last two overlap.
  int subtiles = 0;
  int overlap_cols = 0;
  std::optional<Scaling> scaling;  ///< Of a quantised D. A subtile then holds whole blocks.
  /// A line of D can end inside a chunk of 16 bytes, which TMA would store whole.
  bool may_be_ragged = false;
  /// A tile's last subtiles wait in registers, and leave during the next tile's main loop.
  int held = 0;
  /// They wait as acc, so that their formula too hides behind that loop.
  bool holds_acc = false;
  /// Keeps the compiler from hoisting the buffers' addresses, where no registers are left for them.
  bool pins_addresses = false;
  int warps = 1;    ///< That fill a buffer together. They then need two buffers or more.
  int buffers = 2;  ///< For each such group.
  int offset = 0;   ///< Of all the buffers, in shared memory.

  /// The elements in 16 bytes.
  [[nodiscard]] int chunk_elements() const { return SharedTile::chunk_bytes * 8 / bits_of(type); }
  /// Swaps the pair if D is column-major, so that the first counts its lines.
  template <class T>
  [[nodiscard]] std::pair<T, T> as_in_d(const T& of_rows, const T& of_cols) const {
    return order == Order::row ? std::pair{of_rows, of_cols} : std::pair{of_cols, of_rows};
  }
  /// A warp's own lanes have emptied its buffer before it fills another.
  void set_buffers(int wanted) {
    buffers = exit == Exit::lanes ? 1 : wanted;
    if (warps > 1) buffers = 2;
  }
  [[nodiscard]] int bytes_per_warp() const { return buffers * subtile.bytes() / warps; }
  /// In each lane.
  [[nodiscard]] int subtile_words() const { return layout.slots() * bits_of(type) / 32; }
  [[nodiscard]] int held_words() const { return holds_acc ? layout.slots() : subtile_words(); }
  [[nodiscard]] int live_registers() const { return held * held_words(); }
};

/// A further matrix like D, which lanes store themselves.
struct OutputPlan {
  Element type{};
  FormulaTerm formula;
};

struct EpiloguePlan {
  Element arithmetic{};
  Element type{};  ///< Of D.
  Order order{};
  std::vector<Term> per_atom;  ///< Applied to all of a lane's results before any is stored.
  /// Applied after those, to each subtile as it is rounded, so that their results take no
  /// registers. Lanes fetch what these need before the main loop.
  std::vector<Term> per_subtile;
  std::optional<PairsPlan> pairs;
  /// D's, applied last as it is stored. Where lanes store only D, and whole atoms of it, it is the
  /// last of `per_atom` instead.
  std::optional<FormulaTerm> formula;
  std::vector<OutputPlan> outputs;
  std::optional<BufferedStorePlan> buffered;  ///< Else lanes store D themselves.
  /// Of a ring that has no further tile to load, for each warp to put its results in D's order.
  int warp_buffer_bytes = 0;

  [[nodiscard]] bool stores_by_tma() const {
    return buffered && buffered->exit == BufferedStorePlan::Exit::tma;
  }
  /// Null if it has no such term.
  template <class Kind>
  [[nodiscard]] const Kind* find() const {
    for (const std::vector<Term>* terms : {&per_atom, &per_subtile}) {
      for (const Term& term : *terms) {
        if (const Kind* found = std::get_if<Kind>(&term)) return found;
      }
    }
    return nullptr;
  }
  /// Whether the store reads the accumulator where it is, with no array of results beside it.
  [[nodiscard]] bool reads_in_place(const AccumulatorPlan& accumulator) const {
    return per_atom.empty() && accumulator.type == arithmetic;
  }
  /// Whether it only rounds.
  [[nodiscard]] bool is_plain(const AccumulatorPlan& accumulator) const {
    return reads_in_place(accumulator) && per_subtile.empty() && !formula && outputs.empty();
  }
  /// Whether D's formula is slow, and needs nothing but acc, so that it may be put off.
  [[nodiscard]] bool gains_by_holding_acc() const;
  /// Whether each lane has loads or stores of its own in flight, whose addresses take registers.
  [[nodiscard]] bool lanes_reach_memory() const;
  /// What a thread needs at the end of a tile, beyond what a plain epilogue does.
  [[nodiscard]] int extra_registers(const AccumulatorPlan& accumulator) const;
};

enum class StoreBy : std::uint8_t {
  lanes,
  warps,       ///< Through buffers, each for itself.
  warpgroups,  ///< Also together, where each warp has only a short piece of D's lines.
};

/// Lanes store D where buffers do not suit its type or the tile.
EpiloguePlan plan_epilogue(const Gemm& gemm, const AccumulatorPlan& accumulator, StoreBy widest);

}  // namespace mmagen
