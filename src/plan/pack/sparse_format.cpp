#include "plan/pack/sparse_format.hpp"

#include "layout/relation.hpp"
#include "support/error.hpp"

namespace mmagen {

Layout packed_metadata(const Instruction& mma) {
  const Operand& operand = present(mma.metadata);
  Layout words{.slot = factored({{operand.registers(), cols(1)}})};
  for (const Digit& digit : operand.layout.lane) {
    if (words.lanes() == mma.form.wave) break;  // wgmma's last digit counts warps.
    words.lane.push_back(digit.only ? copies(digit.radix)
                                    : Digit{digit.radix, cols(words.extent().col)});
  }
  return words;
}

}  // namespace mmagen
