#include "layout/distinct.hpp"

namespace mmagen {

Distinct::Distinct(const std::vector<Digit>& digits, Position block) {
  const auto reaches = [](int step, int side) { return side != 0 && step >= side; };
  const auto leaves_block = [&](Position step) {
    return reaches(step.row, block.row) || reaches(step.col, block.col);
  };
  for (Digit digit : digits) {
    while (!leaves_block(digit.step) && digit.radix % 2 == 0) {
      numbers.push_back(copies(2));
      digit = {digit.radix / 2, {2 * digit.step.row, 2 * digit.step.col}};
    }
    if (!leaves_block(digit.step)) {
      numbers.push_back(copies(digit.radix));
      continue;
    }
    numbers.push_back({digit.radix, cols(count)});
    places.push_back(digit);
    count *= digit.radix;
  }
}

}  // namespace mmagen
