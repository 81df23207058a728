#include "numeric/element.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "testing.hpp"

namespace mmagen::testing {
namespace {

using enum Element;

TEST_CASE("every code of every narrow float decodes as ml_dtypes has it") {
  // Checksums of the f32 bits of all codes, with 1 for NaN, from ml_dtypes 0.7.0 and NumPy.
  const std::vector<std::pair<Element, std::uint64_t>> checksums{
      {f16, 0xe07255b6d709bb2a}, {bf16, 0x807bffbd0b2a292a}, {e4m3, 0xca19e778d6a2da02}, {e5m2, 0x976a27212dce519a},
      {e4m3fnuz, 0x7bf01dc8dc56b86b}, {e5m2fnuz, 0x1b4d9727e4d6b86b}, {e3m2, 0x27c34bfe53000000},
      {e2m3, 0x412b9f73c2800000}, {e2m1, 0xc68637a3d3800000}, {ue8m0, 0x19c22dd35b400001}};
  for (const auto& [type, expected] : checksums) {
    std::uint64_t checksum = 0;
    int not_round_trips = 0;
    for (std::uint64_t code = 0; code >> bits_of(type) == 0; ++code) {
      const double value = decode(type, code);
      checksum = checksum * 1000003 + (std::isnan(value) ? 1 : std::bit_cast<std::uint32_t>(static_cast<float>(value)));
      if (!std::isnan(value) && encode(type, value) != code) ++not_round_trips;
    }
    INFO(name_of(type));
    CHECK(checksum == expected);
    CHECK(not_round_trips == 0);
  }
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
