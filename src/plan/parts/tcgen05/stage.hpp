// What a stage of tcgen05's ring holds, and how each part gets there: by TMA or, where TMA cannot
// address it, by threads.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "catalog/instruction.hpp"
#include "layout/shared_tile.hpp"
#include "plan/gemm.hpp"
#include "plan/pack/weight_format.hpp"
#include "plan/parts/schedule.hpp"
#include "plan/parts/tma_load.hpp"

namespace mmagen {

/// An operand as tcgen05.mma reads it.
struct StageTile {
  SharedTile tile;
  bool k_contiguous = true;
  int offset = 0;
};

/// Scales or metadata on their way from the stage to tensor memory. A block is what one tcgen05.cp
/// moves: four columns, for 128 rows of the input.
struct TensorCopyPlan {
  static constexpr int block_rows = 128;
  static constexpr int block_columns = 4;
  static constexpr int scales_per_column = 4;  ///< Of one row.

  Role role{};
  int lanes = 0;         ///< Of a block: 32 for scales, and 128 for metadata.
  int lines = 1;         ///< A line of blocks serves 128 rows.
  int units = 1;         ///< The blocks in a line, along K.
  int offset = 0;        ///< In the stage, where the lines follow each other.
  int first_column = 0;  ///< In tensor memory, where the units do.

  [[nodiscard]] int block_bytes() const { return lanes * block_columns * 4; }
  [[nodiscard]] int bytes() const { return lines * units * block_bytes(); }
  [[nodiscard]] int columns() const { return lines * units * block_columns; }

  // `Number` is an integer or a value of the IR.
  template <class Number>
  [[nodiscard]] Number offset_of(const Number& line, const Number& unit) const {
    return offset + (line * units + unit) * block_bytes();
  }
  template <class Number>
  [[nodiscard]] Number column_of(const Number& line, const Number& unit) const {
    return first_column + (unit * lines + line) * block_columns;
  }
};

/// The columns of tensor memory that the metadata of one k-step takes.
inline int metadata_columns(const Form& form) { return bits_of(form.a) >= 16 ? 1 : 2; }

/// Threads gather an operand element by element, whatever its order and alignment.
struct GatherPlan {
  Role side{};
  GemmInput input;
  int slot_bits = 0;  ///< The room of an element in the tile.
  StageTile into;
};

/// Threads put an input's scales into the blocks that tcgen05.cp reads.
struct ScaleFillPlan {
  Role side{};
  Scaling scaling;
  TensorCopyPlan into;
};

struct FillPlan {
  int warps = 0;
  std::vector<GatherPlan> operands;
  std::vector<ScaleFillPlan> scales;
};

struct Tcgen05Stage {
  std::optional<StageTile> a;  ///< Empty if A is in tensor memory.
  StageTile b;
  std::vector<TensorCopyPlan> copies;

  std::vector<TmaLoadPlan> loads;
  FillPlan fill;
  int bytes = 0;
  /// TMA may bring the padding of swizzled scales, which may be NaN, so no k-step may start past K.
  bool stops_at_k = false;

  /// Null if the instruction has no such operand.
  [[nodiscard]] const TensorCopyPlan* copy_of(Role role) const;
};

/// Who loads the caller's matrices and scales. What packing wrote always comes by TMA.
enum class Loader : std::uint8_t { tma, threads };

/// Whether TMA can load the input as the instruction reads it, if it is aligned and K suits.
bool tma_can_load(const Gemm& gemm, const GemmInput& input, const Operand& operand);

/// With Loader::tma, threads still load the scales that do not lie as tcgen05.cp reads them.
Tcgen05Stage plan_tcgen05_stage(const Gemm& gemm, const Instruction& mma, const TileShape& tile,
                                const std::optional<WeightFormat>& weights, Loader loader);

}  // namespace mmagen
