// Shared memory's banks are 4 bytes wide. It serves a warp in phases of as many lanes as fill the
// banks once, each phase in one pass unless two of its words lie in one bank.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace mmagen {

constexpr int bank_bytes = 4;

/// By default, those of NVIDIA's GPUs, and of stores on AMD's.
struct Banks {
  int count = 32;
  /// A phase has consecutive lanes, except at 16 bytes each. It then has those that differ by an
  /// XOR of some of these.
  std::array<int, 4> wide_phase{1, 2, 4};

  [[nodiscard]] int row_bytes() const { return count * bank_bytes; }
};

struct BankUse {
  std::int64_t passes = 0;
  std::int64_t conflicts = 0;  ///< The passes that a better layout would save.

  void operator+=(const BankUse& other) {
    passes += other.passes;
    conflicts += other.conflicts;
  }
};

/// Of an aligned access of `bytes` at each lane's address. An idle lane's is negative.
BankUse bank_use(const Banks& banks, std::span<const std::int64_t> addresses, int bytes);

}  // namespace mmagen
