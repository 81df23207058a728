#include "numeric/element.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "numeric/codec.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

using enum Element;

TEST_CASE("every code of every narrow float decodes as ml_dtypes has it") {
  // Checksums of the f32 bits of all codes, with 1 for NaN, from ml_dtypes 0.7.0 and NumPy.
  const std::vector<std::pair<Element, std::uint64_t>> checksums{
      {f16, 0xe07255b6d709bb2a},  {bf16, 0x807bffbd0b2a292a},     {e4m3, 0xca19e778d6a2da02},
      {e5m2, 0x976a27212dce519a}, {e4m3fnuz, 0x7bf01dc8dc56b86b}, {e5m2fnuz, 0x1b4d9727e4d6b86b},
      {e3m2, 0x27c34bfe53000000}, {e2m3, 0x412b9f73c2800000},     {e2m1, 0xc68637a3d3800000},
      {ue8m0, 0x19c22dd35b400001}};
  for (const auto& [type, expected] : checksums) {
    std::uint64_t checksum = 0;
    int not_round_trips = 0;
    for (std::uint64_t code = 0; code >> bits_of(type) == 0; ++code) {
      const double value = decode(type, code);
      checksum = checksum * 1000003 +
                 (std::isnan(value) ? 1 : std::bit_cast<std::uint32_t>(static_cast<float>(value)));
      if (!std::isnan(value) && encode(type, value) != code) ++not_round_trips;
    }
    INFO(name_of(type));
    CHECK(checksum == expected);
    CHECK(not_round_trips == 0);
  }
}

/// Of the codes of every f32 that has one bit of fraction more than `type`, and of its two
/// neighbours: all values, ties and near-ties, from the subnormals to the infinities.
std::uint64_t checksum_of_encodings(Element type) {
  const std::uint64_t step = std::uint64_t{1} << (22 - Codec::of(type).fraction_bits());
  std::uint64_t checksum = 0;
  for (std::uint64_t first = 0; first >> 32 == 0; first += step) {
    for (const std::uint64_t bits : {first, first + 1, first + step - 1}) {
      const double value = decode(f32, bits);
      if (std::isnan(value) || (is_scale_format(type) && value < 0x1p-126)) continue;
      checksum = checksum * 1000003 + encode(type, value);
    }
  }
  return checksum;
}

TEST_CASE("every narrow float encodes as ml_dtypes has it") {
  // From ml_dtypes 0.7.0 and NumPy 2.4.
  const std::vector<std::pair<Element, std::uint64_t>> checksums{
      {f16, 0x5cbd27b5f3b13800},   {bf16, 0xc781eb9631708700},     {e4m3, 0xe73c7e4b1a6f9da0},
      {e5m2, 0xf789626e1f3e2b78},  {e4m3fnuz, 0x496ea11ec7c55c40}, {e5m2fnuz, 0x5a45ab4a351c5880},
      {e3m2, 0x178ede807be3a900},  {e2m3, 0xdb874a2caef77580},     {e2m1, 0x887b81371972bdc8},
      {ue8m0, 0x841abc204b52360d}, {ue4m3, 0x6341a2e10b694148}};
  for (const auto& [type, expected] : checksums) {
    INFO(name_of(type));
    CHECK(checksum_of_encodings(type) == expected);
    if (bits_of(type) >= 8) CHECK(std::isnan(decode(type, encode(type, std::nan("")))));
  }
}

TEST_CASE("a codec rounds and decodes as encode and decode do") {
  std::mt19937_64 engine(1);  // NOLINT(bugprone-random-generator-seed)
  int different = 0;
  for (int i = 0; i < 20000; ++i) {
    // Short significands make ties.
    const double value = std::ldexp(
        static_cast<double>(static_cast<std::int64_t>(engine()) >> (32 + i % 28)), i % 331 - 190);
    for (const Element type : {f32, f16, bf16}) {
      const Codec& codec = Codec::of(type);
      if (codec.code_of(codec.rounded(value)) != encode(type, value)) ++different;
    }
    const std::uint64_t code = engine() & 0xbfffffff;
    for (const Element type : {tf32, s32}) {
      if (Codec::of(type).decode(code) != decode(type, code)) ++different;
    }
  }
  CHECK(different == 0);
}

TEST_CASE("encoding rounds to nearest, ties to even") {
  CHECK(decode(bf16, encode(bf16, 257)) == 256);
  CHECK(decode(bf16, encode(bf16, 259)) == 260);
  CHECK(decode(e2m1, encode(e2m1, 5)) == 4);
  CHECK(encode(f16, std::ldexp(1.0, -25)) == 0);
  CHECK(encode(f16, std::ldexp(3.0, -25)) == 2);
  CHECK(encode(tf32, 1 + std::ldexp(3.0, -11)) == 0x3f804000);
  CHECK(encode(f32, 0.1) == std::bit_cast<std::uint32_t>(0.1F));
  CHECK(encode(f64, -0.1) == std::bit_cast<std::uint64_t>(-0.1));
}

TEST_CASE("a value out of range becomes what the type has for it") {
  CHECK(decode(f16, encode(f16, -65520)) == -std::numeric_limits<double>::infinity());
  CHECK(std::isnan(decode(e4m3, encode(e4m3, 480))));
  CHECK(decode(e2m1, encode(e2m1, -100)) == -6);
  CHECK(encode(e4m3fnuz, -0.0) == 0);
  CHECK(decode(s4, encode(s4, -9)) == -8);
  CHECK(decode(u8, encode(u8, 300)) == 255);
}

}  // namespace
}  // namespace mmagen::testing
