#include <set>

#include "layout/layout.hpp"
#include "layout/shared_tile.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

TEST_CASE("a layout steps through the matrix digit by digit") {
  const Layout layout{{{4, cols(2)}, {8, rows(1)}}, {{2, cols(1)}, {2, rows(8)}, only(1, 2)}};
  CHECK(layout.at(6, 7) == Position{9, 5});
  CHECK_FALSE(layout.at(6, 3).has_value());
  CHECK(layout.transposed().at(6, 7) == Position{5, 9});
  CHECK(layout.extent() == Position{16, 8, 1});
}

TEST_CASE("equal maps are equal once simplified") {
  const Layout split{{{2, rows(1)}, {1, cols(9)}, {4, rows(2)}}, {copies(2), copies(3)}};
  CHECK(split.simplified() == Layout{{{8, rows(1)}}, {copies(6)}});
}

TEST_CASE("a swizzle XORs address bits 4 and up with bits 7 and up") {
  for (const auto& [swizzle, bits] : {std::pair{Swizzle::none, 0},
                                      {Swizzle::bytes_32, 1},
                                      {Swizzle::bytes_64, 2},
                                      {Swizzle::bytes_128, 3}}) {
    const SharedTile tile{24, 256, swizzle};
    std::set<int> offsets;
    for (int i = 0; i < 24 * 256; i += 8) {
      const int line = i / 256;
      const int byte = i % 256;
      const int plain = (byte / tile.width * 24 + line) * tile.width + byte % tile.width;
      REQUIRE(tile.offset(line, byte) == (plain ^ ((plain >> 7) % (1 << bits) << 4)));
      offsets.insert(tile.offset(line, byte));
    }
    CHECK(offsets.size() == 24 * 32);
    CHECK(*offsets.rbegin() == tile.bytes() - 8);
  }
}

}  // namespace
}  // namespace mmagen::testing
