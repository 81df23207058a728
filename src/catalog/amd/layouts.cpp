#include "catalog/amd/layouts.hpp"

#include <algorithm>

namespace mmagen::amd {

Layout dealt_along_k(int m, int k, int lanes, int run) {
  const int groups = lanes / m;
  run = std::min(run, k / groups);
  return {.lane = {{m, rows(1)}, {groups, cols(run)}},
          .slot = {{run, cols(1)}, {k / (groups * run), cols(groups * run)}}};
}

int longest_run(Element type) { return bits_of(type) < 8 ? 32 : 128 / bits_of(type); }

int index_sets(const Form& form) {
  // A lane that holds any of A holds a whole register of it.
  const int slots = std::max(form.m * stored_k(form) / form.wave, 32 / bits_of(form.a));
  return std::max(16 / slots, 1);
}

Operand metadata_operand(const Form& form, Layout indices) {
  indices.slot.push_back(only(form.selector, index_sets(form)));
  return in_registers(Element::u8, indices, 2);
}

}  // namespace mmagen::amd
