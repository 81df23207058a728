#include "layout/banks.hpp"

#include <array>

#include "support/text.hpp"

namespace mmagen {
namespace {

constexpr int banks = 32;

/// The lanes all have one size and alignment, so their first words stand for the rest.
int passes_for(std::span<const std::int64_t> group) {
  std::array<std::int64_t, banks> words{};
  std::array<int, banks> depth{};
  std::size_t count = 0;
  for (const std::int64_t address : group) {
    const std::int64_t word = address / bank_bytes;
    if (address < 0 || contains(std::span(words).first(count), word)) continue;
    words.at(count++) = word;
    ++depth.at(static_cast<std::size_t>(word % banks));
  }
  return std::ranges::max(depth);
}

}  // namespace

BankUse bank_use(std::span<const std::int64_t> addresses, int bytes) {
  const auto lanes = static_cast<std::size_t>(banks * bank_bytes / std::max(bytes, bank_bytes));
  BankUse use;
  for (std::size_t first = 0; first < addresses.size(); first += lanes) {
    const int passes =
        passes_for(addresses.subspan(first, std::min(lanes, addresses.size() - first)));
    use += {passes, std::max(passes - 1, 0)};
  }
  return use;
}

}  // namespace mmagen
