// A target operation: a function that each reader of the IR implements in its own way.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/instruction.hpp"

namespace mmagen::ir {

/// The type of an intrinsic's argument or result: `count` lanes, or a scalar for a count of 1.
struct Vector {
  enum class Lane : std::uint8_t { i1, i16, i32, i64, f16, bf16, f32, f64 };
  Lane lane = Lane::i32;
  int count = 1;

  [[nodiscard]] int bits() const {
    constexpr std::array lane_bits{1, 16, 32, 64, 16, 16, 32, 64};
    return count * lane_bits.at(static_cast<std::size_t>(lane));
  }
};

struct IntrinsicArgument {
  std::string parameter;  ///< Empty for a constant.
  /// The parameter's bits as one value, padded with zeros. Without it, each register is an argument
  /// of the type that LLVM declares.
  std::optional<Vector> as;
  std::int64_t constant = 0;
  bool in_builtin = true;  ///< False if clang supplies it.
};

/// Its result goes to the written parameter or, if there is none, is the function's.
struct Intrinsic {
  std::string name;
  /// clang's or, where that is faulty or recent, the intrinsic's name with its overloads, for C++
  /// to declare.
  std::string builtin;
  std::vector<IntrinsicArgument> arguments;
  std::optional<Vector> result;  ///< Given exactly when the arguments' types are.
};

enum class Effects : std::uint8_t {
  none,       ///< A function of its operands.
  warp_wide,  ///< Stays where it is in the control flow, but touches no memory.
  memory,     ///< Also ordered with every memory access.
};

enum class Meaning : std::uint8_t;  // In meaning.hpp, so that a new one recompiles little.

/// C++ uses the first of `source`, `statements`, a builtin and `assembly`. LLVM IR uses the
/// intrinsic, else `assembly`, else its own instructions for the meaning.
struct Operation {
  Meaning meaning{};
  Effects effects = Effects::none;
  /// Lines of PTX or AMDGCN. `$name` is a parameter, or an array's elements with commas; `$result`
  /// is the result.
  std::vector<std::string> assembly;
  /// For AMD's assembly, one for each parameter. An array is then a single operand.
  std::vector<std::string> constraints;
  std::optional<Intrinsic> intrinsic;
  /// A C++ expression with the same `$name`s, printed in place of each call.
  std::string source;
  /// The body of its C++ function.
  std::vector<std::string> statements;
  /// The matrix instruction that it executes, if any.
  std::shared_ptr<const Instruction> instruction;
  // What the text above spells out, for the meanings that need it.
  int number = 0;
  Element element{};
  Order order{};
};

}  // namespace mmagen::ir
