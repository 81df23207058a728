// The order in which a wave issues a k-block's instructions, where each memory instruction has its
// own place between two products. docs/amd-gemm.md has a picture.
#pragma once

#include <variant>

#include "plan/parts/operand_path.hpp"

namespace mmagen {

/// An `operand` is an index of the pipeline's paths.
namespace issue {

struct Product {
  int k_step, down, across;
};
/// Narrow weights, for one row of instructions in a k-step of their format.
struct Expansion {
  int k_step, down;
};
/// Of the interval that ends with this k-step.
struct Promotion {
  int k_step;
};
/// Fragments, into the registers of those that are used up. A `k_step` past the last is the next
/// k-block's.
struct Read {
  std::size_t operand;
  int k_step;
  int instruction;
};
/// The buffer of the k-block that is so far `ahead` of this one.
struct Describe {
  std::size_t operand;
  int ahead;
};
/// From that buffer.
struct Load {
  std::size_t operand;
  int ahead;
  int chunk = 0;
};
/// From registers into the next k-block's stage.
struct Write {
  std::size_t operand;
  int chunk = 0;
};
struct WaitForLoads {
  int pending;
};
/// With a wait for the wave's own reads and writes.
struct Barrier {};
struct Priority {
  int level;
};

}  // namespace issue

using Issue =
    std::variant<issue::Product, issue::Expansion, issue::Promotion, issue::Read, issue::Describe,
                 issue::Load, issue::Write, issue::WaitForLoads, issue::Barrier, issue::Priority>;

struct IssueOrder {
  std::vector<Issue> prologue;  ///< It counts as k-block -1.
  std::vector<Issue> k_block;
  /// Whether the loop takes two k-blocks at a time, since one is too short to hide the loop's own
  /// instructions.
  bool is_unrolled = false;
};

/// For operands that are copied by buffer loads: through registers into one stage, or straight into
/// two or more.
IssueOrder plan_issue_order(const MainloopPlan& mainloop, const std::vector<OperandPath>& operands);
/// The instructions whose fragments of an operand a wave holds at once.
int live_fragments(const MainloopPlan& mainloop, const OperandPath& path);
/// The loads into LDS that may stay in flight at a k-block's barrier.
int pending_loads(const std::vector<OperandPath>& operands);

}  // namespace mmagen
