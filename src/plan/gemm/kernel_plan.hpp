// Every choice in one GEMM kernel: a schedule, a pipeline that fills shared memory, a main loop and
// an epilogue. docs/kernels.md has a picture of each pipeline.
#pragma once

#include "plan/parts/epilogue.hpp"
#include "plan/parts/groups/row_gather.hpp"
#include "plan/parts/interleaved/issue_order.hpp"
#include "plan/parts/mainloop.hpp"
#include "plan/parts/operand_path.hpp"
#include "plan/parts/ring.hpp"
#include "plan/parts/warp_roles.hpp"

namespace mmagen {

/// Warp-specialised: in a persistent grid, a producer warp fills a ring by TMA for the consumers.
/// With tcgen05, a thread between them issues the products.
struct SpecialisedPipeline {
  /// With wgmma, the ring's mbarriers are followed by the stagger's and the prefetch's.
  static constexpr int further_barriers = 2;

  WarpRoles roles;
  RingPlan ring;
  std::vector<TmaLoadPlan> loads;
  std::optional<RowGatherPlan> gather;
  std::optional<StageScalesPlan> scales;
  /// The k-blocks by which the first of two consumers finishes a tile before the second. It gets
  /// one more in the last tile, after which the ring need not be refilled.
  int stagger = 0;
  /// The most k-blocks of the weights that go into L2 while the kernel before this one still runs.
  int prefetch = 0;
  /// Of a slot for each stage, in which the producer tells the consumers a tile's group.
  std::optional<int> work_slots_offset;
};

/// A CTA computes one tile, and all its warps both copy and multiply.
struct MultistagePipeline {
  int stages = 2;
  std::vector<OperandPath> operands;  ///< The instruction's A first.

  [[nodiscard]] bool is_asynchronous() const { return operands.front().copy.is_asynchronous(); }
};

/// As multistage, but buffer loads copy without a branch, and the order of all instructions is
/// planned. The inputs must suit those loads.
struct InterleavedPipeline {
  int stages = 2;  ///< The k-blocks under way. Without direct loads to LDS, one is in registers.
  std::vector<OperandPath> operands;
  IssueOrder order;
};

struct KernelPlan {
  Gemm gemm;  ///< Transposed where that suits the instruction, D's order or a small M.
  SchedulePlan schedule;
  std::variant<SpecialisedPipeline, MultistagePipeline, InterleavedPipeline> pipeline;
  MainloopPlan mainloop;
  EpiloguePlan epilogue;
  int threads = 0;
  int shared_bytes = 0;

  /// Null if it has another pipeline.
  [[nodiscard]] const SpecialisedPipeline* specialised() const {
    return std::get_if<SpecialisedPipeline>(&pipeline);
  }
  [[nodiscard]] const InterleavedPipeline* interleaved() const {
    return std::get_if<InterleavedPipeline>(&pipeline);
  }
  /// Of a kernel that is not warp-specialised.
  [[nodiscard]] const std::vector<OperandPath>& operands() const {
    return interleaved() != nullptr ? interleaved()->operands
                                    : std::get<MultistagePipeline>(pipeline).operands;
  }
  /// Whether threads, not TMA, load the caller's matrices into a warp-specialised kernel's ring.
  [[nodiscard]] bool gathers() const {
    return mainloop.tcgen05() != nullptr && !mainloop.tcgen05()->stage.fill.operands.empty();
  }
  /// False for a quantised D of which no warp holds whole blocks. Such a plan cannot be built.
  [[nodiscard]] bool can_store_d() const { return !gemm.options.scale_d || epilogue.buffered; }
  [[nodiscard]] int stages() const;
  /// Of a whole tile.
  [[nodiscard]] int accumulator_bytes() const {
    return schedule.tile.m * schedule.tile.n * bits_of(mainloop.accumulator.type) / 8;
  }
  [[nodiscard]] std::int64_t workspace_bytes() const {
    return schedule.split.workspace_bytes(accumulator_bytes());
  }
  /// The tuning that gives this plan.
  [[nodiscard]] Tuning tuning() const;
  /// One line, as `check` prints it.
  [[nodiscard]] std::string description() const;
};

}  // namespace mmagen
