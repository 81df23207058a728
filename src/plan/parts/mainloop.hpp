// How warps multiply the k-blocks of a tile into their accumulator. A k-step is the depth of one
// instruction.
#pragma once

#include <variant>

#include "plan/parts/accumulator.hpp"
#include "plan/parts/stage_scales.hpp"
#include "plan/parts/tma_load.hpp"

namespace mmagen {

/// What wgmma takes from registers: the metadata of a sparse A, or narrow weights once expanded.
struct RegisterOperandPlan {
  std::optional<WeightFormat> weights;
  std::vector<TmaLoadPlan> sources;  ///< The metadata; or the codes, and any factors.
  int step_registers = 0;            ///< That one wgmma reads.
  int registers = 0;                 ///< For the batches that are in flight or being filled.
  int fetched_registers = 0;         ///< For a k-block of the sources.
};

/// wgmma, on the stages of a ring.
struct WgmmaPlan {
  TmaLoadPlan a, b;
  int batch_steps = 0;  ///< The k-steps that are issued, and waited for, together.
  std::optional<RegisterOperandPlan> from_registers;
  std::optional<StageScalesPlan> scales;
};

/// mma.sync for f64, which has no wgmma, on the stages of a ring.
struct DoubleMmaPlan {
  TmaLoadPlan a, b;
};

/// Any instruction that one warp runs on its own fragments: mma.sync, MFMA or WMMA.
struct WarpMmaPlan {
  int warps_down = 1;
  int down = 1;  ///< Each warp's instructions in a k-step, down and across.
  int across = 1;
  std::optional<WeightFormat> weights;  ///< If they are narrow.
  bool scales_partial_sums = false;
};

struct MainloopPlan {
  Instruction mma;
  int k_steps = 0;  ///< In a k-block.
  int warps = 0;
  /// The instruction sums this much of K, and its sums are then added up in f32. 0 if it sums all.
  int promotion_k = 0;
  AccumulatorPlan accumulator;
  std::variant<WgmmaPlan, DoubleMmaPlan, WarpMmaPlan> kind;

  [[nodiscard]] bool promotes() const { return promotion_k != 0; }
  /// Null unless the weights are narrow.
  [[nodiscard]] const WeightFormat* weights() const;
};

/// For whole warpgroups on the stages that `loads` fill. Any scales follow those in a stage.
MainloopPlan plan_warpgroup_mainloop(const Gemm& gemm, Instruction mma, const TileShape& tile,
                                     const std::vector<TmaLoadPlan>& loads,
                                     const std::optional<WeightFormat>& weights);
/// The registers of a thread that such a loop keeps from one k-block to the next.
int live_registers(const MainloopPlan& plan);

/// For a grid of warps that each load their own fragments.
MainloopPlan plan_warp_mainloop(const Gemm& gemm, Instruction mma, const TileShape& tile,
                                int warps_down, int warps_across);

}  // namespace mmagen
