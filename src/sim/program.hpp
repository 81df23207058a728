// A kernel as a flat list of steps on numbered registers. Calls are inlined and marked loops are
// unrolled, as the compilers do, so a warp that stops needs only its position and its lane masks.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/ir.hpp"
#include "sim/placement.hpp"

namespace mmagen::sim {

/// A register's number or, if negative, the complement of a constant's.
using Slot = int;

enum class Action : std::uint8_t {
  copy,     ///< result = a
  binary,   ///< result = a `op` b
  select,   ///< result = a ? b : c
  cast,     ///< From `type` to `to`.
  load,     ///< result = global memory at a
  store,    ///< Global memory at a = b
  operate,  ///< Runs call number `a`.
  // A stack holds the active lanes of each enclosing branch, loop and function.
  enter,      ///< Pushes the active lanes.
  keep_if,    ///< Keeps the lanes where a is true. With none, jumps to b.
  keep_else,  ///< Takes the stack's top lanes where a is false. With none, jumps to b.
  jump,       ///< To b.
  leave,      ///< Pops the active lanes.
  retire,     ///< A return: drops the active lanes here and from the top `a` entries.
};

struct Step {
  Action action{};
  Slot result = 0;
  Slot a = 0;
  Slot b = 0;
  Slot c = 0;
  ir::Scalar type{};
  ir::Scalar to{};
  ir::BinaryOp op{};
  int site = 0;
};

struct OperationCall {
  const ir::Function* callee = nullptr;
  std::vector<Slot> arguments;     ///< An array's is its first register.
  std::vector<std::string> names;  ///< What the caller calls each array.
  const Placements* placements = nullptr;
};

/// A part of a block's shared memory.
struct Region {
  std::string name;
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

struct Program {
  int lanes = 0;
  int registers = 0;                  ///< The kernel's parameters come first.
  std::vector<Word> parameter_masks;  ///< The bits that each parameter has.
  std::vector<Step> steps;
  std::vector<Word> constants;
  std::vector<OperationCall> calls;
  std::vector<std::string> sites;  ///< Chains of calls: "kernel > consume > wgmma".
  std::vector<Region> shared;      ///< The dynamic part first.
  std::map<const Instruction*, Placements> placements;
};

Program flatten(const ir::Function& kernel, int lanes);

}  // namespace mmagen::sim
