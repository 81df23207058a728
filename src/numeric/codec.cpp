#include "numeric/codec.hpp"

#include <memory>
#include <mutex>

namespace mmagen {

Codec::Codec(Element type)
    : type_(type), sign_bit_(std::uint64_t{1} << (bits_of(type) - 1)), largest_(largest(type)) {
  values_.resize(bits_of(type) <= 16 ? std::size_t{1} << bits_of(type) : 0);
  for (std::size_t code = 0; code < values_.size(); ++code)
    values_[code] = static_cast<float>(mmagen::decode(type, code));
  if (is_integer(type)) return;
  fraction_bits_ = -std::ilogb(unit_roundoff(type)) - 1;
  std::uint64_t smallest = 0;
  while (decode(smallest) == 0) smallest = std::max<std::uint64_t>(1, 2 * smallest);
  lowest_exponent_ = std::ilogb(decode(smallest)) + fraction_bits_;
}

const Codec& Codec::of(Element type) {
  struct Slot {
    std::once_flag made;
    std::unique_ptr<const Codec> codec;
  };
  static std::array<Slot, spellings(Element{}).size()> slots;
  Slot& slot = slots.at(static_cast<std::size_t>(type));
  std::call_once(slot.made, [&] { slot.codec = std::make_unique<const Codec>(Codec(type)); });
  return *slot.codec;
}

}  // namespace mmagen
