#include "emit/picture/chart.hpp"

#include <set>

#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace mmagen::picture {
namespace {

std::string name_for(Role role) {
  switch (role) {
    case Role::a: return "A";
    case Role::b: return "B";
    case Role::c: return "C";
    case Role::d: return "D";
    case Role::metadata: return "Metadata";
    case Role::scale_a: return "A's scale";
    case Role::scale_b: return "B's scale";
  }
  return "";
}

std::string counted(int count, std::string_view noun) {
  return formatted("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// How far above the first of `holders` the others are.
std::vector<std::string> distances(const std::vector<Holder>& holders, int Holder::* index) {
  std::set<int> found;
  for (const Holder& holder : holders) found.insert(holder.*index - holders.front().*index);
  found.erase(0);
  return texts(found);
}

}  // namespace

Chart::Chart(std::string title, const Operand& operand)
    : title_(std::move(title)), operand_(operand) {
  std::set<int> held_rows;
  std::set<int> held_cols;
  for (int lane = 0; lane < operand.layout.lanes(); ++lane) {
    for (int slot = 0; slot < operand.layout.slots(); ++slot) {
      const std::optional<Position> position = operand.layout.at(lane, slot);
      if (!position) continue;
      holders_[*position].push_back({lane, slot});
      held_rows.insert(position->row);
      held_cols.insert(position->col);
    }
  }
  rows_.assign(held_rows.begin(), held_rows.end());
  cols_.assign(held_cols.begin(), held_cols.end());
}

int Chart::register_of(int slot) const {
  return slot * operand_.slot_bits / operand_.register_bits();
}

int Chart::part_of(int slot) const {
  return slot - ceil_div(register_of(slot) * operand_.register_bits(), operand_.slot_bits);
}

std::string Chart::heading() const {
  return formatted("{}: {}{} x {}; a lane has {} of {} in {}", title_,
                   blocks() > 1 ? formatted("{} blocks of ", blocks()) : "", rows_.size(),
                   cols_.size(), counted(operand_.layout.slots(), "slot"),
                   counted(operand_.slot_bits, "bit"), counted(operand_.registers(), "register"));
}

std::vector<std::string> Chart::remarks() const {
  std::vector<std::string> remarks;
  // A map is a sum of digits, so every element's copies lie as the first one's do.
  const std::vector<Holder>& copies = holders_.begin()->second;
  for (const auto& [noun, index] : {std::pair{"lane", &Holder::lane}, {"slot", &Holder::slot}}) {
    const std::vector<std::string> steps = distances(copies, index);
    if (steps.empty()) continue;
    remarks.push_back(formatted("Each element is also in the {}{} {} above the one shown.", noun,
                                steps.size() == 1 ? "" : "s", listing(steps, "and")));
  }
  const int all_slots = operand_.layout.lanes() * operand_.layout.slots();
  if (std::ssize(holders_) * std::ssize(copies) < all_slots)
    remarks.emplace_back("The lanes and slots that do not appear are unused.");
  if (bits_of(operand_.type) < operand_.slot_bits) {
    remarks.push_back(formatted("An element is bits {} to {} of its slot.", operand_.bit_offset,
                                operand_.bit_offset + bits_of(operand_.type) - 1));
  }
  if (operand_.register_bits() % operand_.slot_bits != 0)
    remarks.emplace_back("A register's last slot may run on into the next register.");
  return remarks;
}

std::vector<Chart> charts_of(const Instruction& instruction) {
  const bool one_accumulator = instruction.c == instruction.d;
  std::vector<Chart> charts;
  for (const Role role : all_values<Role>()) {
    const Operand* operand = instruction.operand(role);
    if (operand == nullptr || operand->place != Place::registers) continue;
    if (role == Role::d && one_accumulator) continue;
    std::string title = role == Role::c && one_accumulator ? "C and D" : name_for(role);
    if (role == Role::a && is_sparse(instruction.form)) title += ", compressed";
    title += role == Role::metadata ? ", by the element of A that it places"
                                    : formatted(" ({})", operand->type);
    charts.emplace_back(title, *operand);
  }
  return charts;
}

std::string title_of(const Instruction& instruction) {
  return formatted("{} on {}", instruction.mnemonic, *instruction.target);
}

std::vector<std::string> remarks_on(const Instruction& instruction) {
  std::vector<std::string> remarks;
  for (const Place place : {Place::shared, Place::tensor}) {
    std::vector<std::string> there;
    for (const Role role : all_values<Role>()) {
      const Operand* operand = instruction.operand(role);
      if (operand != nullptr && operand->place == place) there.push_back(name_for(role));
    }
    if (!there.empty())
      remarks.push_back(formatted("In {} memory, so not shown: {}.", place, listing(there, "and")));
  }
  if (!instruction.unconfirmed.empty())
    remarks.push_back(formatted("Unconfirmed: {}.", instruction.unconfirmed));
  return remarks;
}

}  // namespace mmagen::picture
