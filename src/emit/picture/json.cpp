// Written here rather than by a JSON library, to keep each lane on one line.
#include "emit/picture/picture.hpp"
#include "support/text.hpp"

namespace mmagen::picture {
namespace {

std::string slot_json(const std::optional<Position>& position, bool with_block) {
  if (!position) return "null";
  return formatted("[{}, {}{}]", position->row, position->col,
                   with_block ? formatted(", {}", position->block) : "");
}

std::string lanes_json(const Layout& layout) {
  const bool with_block = layout.extent().block > 1;
  std::vector<std::string> lanes;
  for (int lane = 0; lane < layout.lanes(); ++lane) {
    std::vector<std::string> slots;
    slots.reserve(static_cast<std::size_t>(layout.slots()));
    for (int slot = 0; slot < layout.slots(); ++slot)
      slots.push_back(slot_json(layout.at(lane, slot), with_block));
    lanes.push_back(formatted("    [{}]", join(slots, ", ")));
  }
  return formatted("[\n{}\n  ]", join(lanes, ",\n"));
}

}  // namespace

std::string as_json(const Instruction& instruction) {
  std::vector<std::string> members;
  for (const Role role : all_values<Role>()) {
    const Operand* operand = instruction.operand(role);
    if (operand != nullptr && operand->place == Place::registers)
      members.push_back(formatted("\n  \"{}\": {}", role, lanes_json(operand->layout)));
  }
  return formatted("{{{}\n}}\n", join(members, ","));
}

}  // namespace mmagen::picture
