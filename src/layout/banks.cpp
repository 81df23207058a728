#include "layout/banks.hpp"

#include <bit>

#include "support/text.hpp"

namespace mmagen {
namespace {

constexpr std::size_t most_lanes = 64;
constexpr std::size_t most_banks = 64;

/// The lanes all have one size and alignment, so their first words stand for the rest.
int passes_for(const Banks& banks, std::span<const std::int64_t> phase) {
  std::array<std::int64_t, most_lanes> words{};
  std::array<int, most_banks> depth{};
  std::size_t count = 0;
  for (const std::int64_t address : phase) {
    const std::int64_t word = address / bank_bytes;
    if (address < 0 || contains(std::span(words).first(count), word)) continue;
    words.at(count++) = word;
    ++depth.at(static_cast<std::size_t>(word & (banks.count - 1)));
  }
  return std::ranges::max(depth);
}

/// The lane that is `member` of the phase that starts with `first`.
std::size_t lane_in_phase(const Banks& banks, int bytes, std::size_t first, std::size_t member) {
  if (bytes < 16) return first + member;
  for (; member != 0; member &= member - 1)
    first ^= static_cast<std::size_t>(
        banks.wide_phase.at(static_cast<std::size_t>(std::countr_zero(member))));
  return first;
}

}  // namespace

BankUse bank_use(const Banks& banks, std::span<const std::int64_t> addresses, int bytes) {
  const auto lanes = static_cast<std::size_t>(banks.row_bytes() / std::max(bytes, bank_bytes));
  BankUse use;
  std::array<bool, most_lanes> is_served{};
  std::array<std::int64_t, most_lanes> phase{};
  for (std::size_t first = 0; first < addresses.size(); ++first) {
    if (is_served.at(first)) continue;
    for (std::size_t member = 0; member < lanes; ++member) {
      const std::size_t lane = lane_in_phase(banks, bytes, first, member);
      phase.at(member) = lane < addresses.size() ? addresses[lane] : -1;
      is_served.at(lane) = true;
    }
    const int passes = passes_for(banks, std::span(phase).first(lanes));
    use += {passes, std::max(passes - 1, 0)};
  }
  return use;
}

}  // namespace mmagen
