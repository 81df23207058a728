// The fuzzers' properties on fixed inputs. An input that a fuzzer fails on belongs here.
#include "fuzz/properties.hpp"
#include "harness/data/npy.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

TEST_CASE("fuzz: a mnemonic cut short anywhere is refused, or is another's") {
  for (const std::string_view whole :
       {"mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32",
        "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16", "v_mfma_f32_16x16x128_f8f6f4"}) {
    for (std::size_t size = 0; size <= whole.size(); ++size) {
      INFO(whole.substr(0, size));
      CHECK_NOTHROW(check_mnemonic(whole.substr(0, size)));
    }
  }
}

TEST_CASE(
    "fuzz: a formula cut short, or with any byte changed, is refused or written as it is read") {
  const std::string whole = "min(gate, 7) / -(1e-3 + x) * clamp(up, -x, .5) - (1 - x)";
  for (std::size_t at = 0; at < whole.size(); ++at) {
    CHECK_NOTHROW(check_formula(whole.substr(0, at)));
    for (const char byte : std::string_view("(),*/-.e \xff\0", 11)) {
      std::string text = whole;
      text[at] = byte;
      INFO(text);
      CHECK_NOTHROW(check_formula(text));
    }
  }
}

TEST_CASE("fuzz: a .npy file with a digit in place of any byte is refused, or whole") {
  const std::string whole = npy_of({Matrix(Element::f32, 2, 3)});
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string file = whole;
    file[at] = '9';
    INFO(at);
    CHECK_NOTHROW(check_npy(file));
  }
}

}  // namespace
}  // namespace mmagen::testing
