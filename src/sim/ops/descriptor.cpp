#include "sim/ops/descriptor.hpp"

#include <cstring>

#include "sim/fault.hpp"

namespace mmagen::sim::ops {
namespace {

constexpr Word unit_bytes = 16;

class Addresses {
 public:
  explicit Addresses(const TileRead& tile)
      : start_(field(tile.descriptor, 0, 14) * unit_bytes),
        next_panel_(field(tile.descriptor, 16, 14) * unit_bytes),
        next_group_(field(tile.descriptor, 32, 14) * unit_bytes),
        mode_(field(tile.descriptor, 61, 3)),
        chunks_(std::array<Word, 8>{1, 8, 8, 0, 4, 0, 2, 0}.at(mode_)) {
    if (chunks_ == 0 || field(tile.descriptor, 49, 4) != 0)
      fault("the descriptor {:#x} has no such swizzle, or a base offset", tile.descriptor);
    if (tile.transposed && mode_ == 0) std::swap(next_panel_, next_group_);
  }

  [[nodiscard]] Word of(Word line, Word chunk) const {
    const bool wide_atoms = mode_ == 1;
    const Word group = wide_atoms ? 4 : 8;
    const Word plain = start_ + (line % group * chunks_ + chunk % chunks_) * unit_bytes +
                       line / group * next_group_ + chunk / chunks_ * next_panel_;
    return plain ^ (wide_atoms ? field(plain, 7, 2) << 5 : (plain >> 7) % chunks_ << 4);
  }

 private:
  Word start_;
  Word next_panel_;
  Word next_group_;
  Word mode_;
  Word chunks_;  ///< In a line of a panel.
};

}  // namespace

void read_tile(BlockMemory& shared, const Agent& agent, const TileRead& tile,
               std::vector<Word>& codes) {
  const Addresses addresses(tile);
  const int per_chunk = 128 / tile.room;
  const auto [lines, length] =
      tile.transposed ? std::pair{tile.depth, tile.count} : std::pair{tile.count, tile.depth};
  const auto [first_line, first_along] =
      tile.transposed ? std::pair{0, tile.first} : std::pair{tile.first, 0};
  const auto [line_step, step] =
      tile.transposed ? std::pair{1, tile.depth} : std::pair{tile.depth, 1};
  codes.resize(codes.size() + as_size(lines * length));
  const auto out = codes.end() - lines * length;
  for (int line = 0; line < lines; ++line) {
    for (int along = 0; along < length; along += per_chunk) {
      const int count = std::min(per_chunk, length - along);
      std::array<std::uint8_t, unit_bytes + sizeof(Word)> chunk{};
      shared.read(agent,
                  addresses.of(as_size(first_line + line),
                               static_cast<Word>((first_along + along) / per_chunk)),
                  std::span(chunk).first(as_size(count * tile.bits / 8)), unit_bytes);
      for (int i = 0; i < count; ++i) {
        Word word = 0;
        std::memcpy(&word, chunk.data() + i * tile.bits / 8, sizeof word);
        out[line * line_step + (along + i) * step] = field(word, i * tile.bits % 8, tile.bits);
      }
    }
  }
}

}  // namespace mmagen::sim::ops
