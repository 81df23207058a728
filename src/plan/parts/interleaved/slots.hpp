// The gaps between a k-block's products. Slot s comes before product s. Slots past `end` are those
// of the loop's next pass, and slot `end` is also that pass's slot 0.
#pragma once

#include <map>

#include "plan/parts/interleaved/issue_order.hpp"

namespace mmagen {

class IssueSlots {
 public:
  /// A 16 x 16 MFMA takes four turns to issue, in three of which its wave can issue something else.
  static constexpr int room = 3;

  /// The loop's own instructions fill the last slot.
  explicit IssueSlots(int products) : end(products), taken_(static_cast<std::size_t>(end)) {
    taken(end) = room;
  }

  /// The first slot from `earliest` to `latest` with room for so many instructions, or else the
  /// emptiest.
  [[nodiscard]] int find(int earliest, int latest, int instructions) const;
  /// After what the slot has already.
  void add(int slot, const Issue& issue, int instructions);
  [[nodiscard]] std::vector<Issue> at(int slot) const;

  const int end;

 private:
  int& taken(int slot) { return taken_[static_cast<std::size_t>(slot % end)]; }
  [[nodiscard]] int taken(int slot) const { return taken_[static_cast<std::size_t>(slot % end)]; }

  std::vector<int> taken_;
  std::multimap<int, Issue> issues_;
};

}  // namespace mmagen
