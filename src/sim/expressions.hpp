// The IR's operators and casts. What C++ and LLVM leave undefined is a fault.
#pragma once

#include "ir/ir.hpp"
#include "sim/lanes.hpp"

namespace mmagen::sim {

/// `type` is the operands'.
void apply(ir::BinaryOp op, ir::Scalar type, Lanes lanes, Word* result, Source left, Source right);
void convert(ir::Scalar from, ir::Scalar to, Lanes lanes, Word* result, Source operand);

template <class T>
T from_word(Word word) {
  if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(word));
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<double>(word);
  } else {
    return static_cast<T>(word);
  }
}

template <class T>
Word to_word(T value) {
  if constexpr (sizeof(T) == 8) {
    return std::bit_cast<Word>(value);
  } else if constexpr (sizeof(T) == 4) {
    return std::bit_cast<std::uint32_t>(value);
  } else {
    return value;
  }
}

}  // namespace mmagen::sim
