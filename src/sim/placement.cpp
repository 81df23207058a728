#include "sim/placement.hpp"

#include "sim/fault.hpp"

namespace mmagen::sim {
namespace {

bool is_by_columns(Role role) { return role == Role::b || role == Role::scale_b; }

/// The rows of the operand that one execution sees.
int rows_seen(const Form& form, const Operand& operand, Role role) {
  if (is_by_columns(role)) return operand.rows;
  return operand.rows / (form.family == Family::wgmma ? 4 : form.cta_group);
}

/// Any map will do for an opaque fragment, since only wmma itself fills and reads it.
std::optional<Position> position_of(const Operand& operand, int lane, int slot) {
  if (!operand.opaque) return operand.layout.at(lane, slot);
  const int element = lane * operand.layout.slots() + slot;
  return Position{element / operand.cols % operand.rows, element % operand.cols};
}

/// tf32's metadata places the two halves of an element.
int index_of_whole(Word halves) {
  if (halves != 0b0100 && halves != 0b1110) fault("{:#06b} is no index of a tf32 element", halves);
  return halves == 0b0100 ? 0 : 1;
}

}  // namespace

Placement::Placement(const Instruction& instruction, Role role)
    : operand_(*instruction.operand(role)),
      role_(role),
      bits_(std::min(bits_of(operand_.type), operand_.slot_bits)) {
  const Form& form = instruction.form;
  const int rows = rows_seen(form, operand_, role);
  const int cols = role == Role::metadata ? stored_k(form) : operand_.cols;
  const int length = is_by_columns(role) ? rows : cols;
  const int lanes = form.family == Family::wgmma ? 32 : operand_.layout.lanes();
  lines_ = is_by_columns(role) ? operand_.cols : rows;
  elements_ = as_size(form.blocks * lines_ * length);
  used_lanes_.resize(as_size(lanes));
  std::vector<bool> held(elements_);
  const int slots = operand_.layout.slots();
  for (int i = 0; i < lanes * slots; ++i) {
    std::optional<Position> at = position_of(operand_, i / slots, i % slots);
    if (!at || at->row >= rows || at->col >= cols) continue;
    if (is_by_columns(role)) std::swap(at->row, at->col);
    const auto element = as_size((at->block * lines_ + at->row) * length + at->col);
    holders_.push_back({i / slots, i % slots, element, held[element]});
    held[element] = true;
    used_lanes_[as_size(i / slots)] = true;
  }
  for (const Digit& digit : operand_.layout.lane) {
    if (digit.only) break;
    lanes_per_selection_ *= digit.radix;
  }
}

int Placement::first_bit(const Holder& holder, Selector selector) const {
  return (holder.slot + selector.slot) * operand_.slot_bits + operand_.bit_offset;
}

std::vector<Word> Placement::gather(Registers registers, Selector selector) const {
  const int shift = std::countr_zero(static_cast<unsigned>(operand_.register_bits()));
  const int width = 1 << shift;
  const int lane_offset = selector.lane * lanes_per_selection_;
  const Holder& last = holders_.back();
  if (last.lane + lane_offset >= registers.lanes ||
      first_bit(last, selector) + bits_ > operand_.registers() * width)
    fault("a selector of {} is out of range", role_);
  std::vector<Word> elements(elements_);
  for (const Holder& holder : holders_) {
    const int first = first_bit(holder, selector);
    const int lane = holder.lane + lane_offset;
    const int bit = first & (width - 1);
    Word code = registers(first >> shift, lane) >> bit;
    if (bit + bits_ > width) code |= registers((first >> shift) + 1, lane) << (width - bit);
    code &= low_bits(bits_);
    if (holder.is_copy && elements[holder.element] != code)
      fault("lane {}, slot {} of {} differs from its other copy", lane, holder.slot, role_);
    elements[holder.element] = code;
  }
  return elements;
}

void Placement::scatter(std::span<const Word> elements, RegistersOf<Word> registers,
                        Selector selector) const {
  const int shift = std::countr_zero(static_cast<unsigned>(operand_.register_bits()));
  for (const Holder& holder : holders_) {
    const int first = first_bit(holder, selector);
    const int bit = first & ((1 << shift) - 1);
    Word& word = registers(first >> shift, holder.lane);
    word = (word & ~(low_bits(operand_.slot_bits) << bit)) | (elements[holder.element] << bit);
  }
}

Placements::Placements(const Instruction& instruction) {
  for (const Role role : all_values<Role>()) {
    const Operand* operand = instruction.operand(role);
    if (operand != nullptr && operand->place != Place::shared)
      each_.try_emplace(role, instruction, role);
  }
}

std::vector<int> places_from(const Instruction& instruction, std::span<const Word> metadata) {
  const Form& form = instruction.form;
  const SparseGroup group = group_of(form.sparsity);
  const bool must_differ = instruction.target->vendor() == Vendor::nvidia;
  std::vector<int> places(metadata.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    const int col = static_cast<int>(i) % stored_k(form);
    const int unit = col / group.unit_size;
    const int within = col % group.unit_size;
    const Word code = metadata[i - as_size(within)];
    const int index = group.units == 2 ? index_of_whole(code) : static_cast<int>(code);
    places[i] = unit / group.kept() * group.elements() + index * group.unit_size + within;
    if (unit % group.kept() == 0 || !must_differ) continue;
    const int before = places[i - as_size(group.unit_size)];
    if (places[i] == before || (places[i] < before && form.metadata == Metadata::ordered))
      fault("the metadata places k = {} after k = {}", places[i], before);
  }
  return places;
}

}  // namespace mmagen::sim
