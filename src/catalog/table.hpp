// Questions put to the validity table.
#pragma once

#include <functional>
#include <vector>

#include "catalog/group.hpp"

namespace mmagen {

/// Every group, with each row's choices filled in.
const std::vector<Group>& all_groups();

/// Visits the forms of `row` that meet `request`, valid or not; a row's first choices come first.
void for_each_form(const Row& row, const Request& request,
                   const std::function<void(const Form&)>& visit);
/// The first rule that forbids `form`, or null.
const Rule* broken_rule(const Group& group, const Form& form);

/// A valid form, not yet described.
struct Entry {
  const Group* group = nullptr;
  const Row* row = nullptr;
  const Target* target = nullptr;
  Form form;

  [[nodiscard]] Instruction describe() const;
};

/// The target's instructions that meet `request`, the preferred one first.
std::vector<Entry> matching(const Target& target, const Request& request);
/// The same, with only the first value of each variation that `request` leaves open. They have
/// every mnemonic, and tcgen05's are fewer by a factor of hundreds.
std::vector<Entry> representatives(const Target& target, const Request& request);

/// Each of the target's instructions once, in the table's order. With `variations`, each is
/// followed by the forms that differ from it in one of its group's variations.
std::vector<Entry> listed(const Target& target, bool variations = false);

}  // namespace mmagen
