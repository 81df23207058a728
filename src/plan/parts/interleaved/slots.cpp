#include "plan/parts/interleaved/slots.hpp"

namespace mmagen {

int IssueSlots::find(int earliest, int latest, int instructions) const {
  int emptiest = earliest;
  for (int slot = earliest; slot <= latest; ++slot) {
    if (taken(slot) == 0 || taken(slot) + instructions <= room) return slot;
    if (taken(slot) < taken(emptiest)) emptiest = slot;
  }
  return emptiest;
}

void IssueSlots::add(int slot, const Issue& issue, int instructions) {
  taken(slot) += instructions;
  issues_.emplace(slot > end ? slot - end : slot, issue);
}

std::vector<Issue> IssueSlots::at(int slot) const {
  std::vector<Issue> all;
  for (auto [each, last] = issues_.equal_range(slot); each != last; ++each)
    all.push_back(each->second);
  return all;
}

}  // namespace mmagen
