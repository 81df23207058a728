// Between an operand's registers and its elements, as the catalog's layout says.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "catalog/instruction.hpp"
#include "sim/lanes.hpp"

namespace mmagen::sim {

/// The registers of an operand: register r of lane l is `words[r * lanes + l]`.
template <class W>
struct RegistersOf {
  W* words = nullptr;
  int lanes = 0;
  W& operator()(int number, int lane) const { return words[number * lanes + lane]; }
};
using Registers = RegistersOf<const Word>;

/// A metadata or scale selector, as the offsets that it adds to the layout's lanes and slots.
struct Selector {
  int lane = 0;
  int slot = 0;
};

/// Elements are listed block by block, with K contiguous: by rows, but B and its scales by columns.
/// For wgmma they are one warp's rows, and for tcgen05 one block's.
class Placement {
 public:
  Placement(const Instruction& instruction, Role role);

  [[nodiscard]] int lines() const { return lines_; }
  /// Whether the lane holds any element.
  [[nodiscard]] bool uses(int lane) const { return used_lanes_[static_cast<std::size_t>(lane)]; }
  /// Faults if two copies of an element differ.
  [[nodiscard]] std::vector<Word> gather(Registers registers, Selector selector = {}) const;
  void scatter(std::span<const Word> elements, RegistersOf<Word> registers,
               Selector selector = {}) const;

 private:
  struct Holder {
    int lane = 0;
    int slot = 0;
    std::size_t element = 0;
    bool is_copy = false;
  };
  [[nodiscard]] int first_bit(const Holder& holder, Selector selector) const;

  const Operand& operand_;
  Role role_;
  int bits_;
  int lines_ = 0;
  int lanes_per_selection_ = 1;
  std::size_t elements_ = 0;
  std::vector<Holder> holders_;
  std::vector<bool> used_lanes_;
};

/// The placement of each operand that is not in shared memory.
class Placements {
 public:
  explicit Placements(const Instruction& instruction);
  const Placement& operator[](Role role) const { return each_.at(role); }

 private:
  std::map<Role, Placement> each_;
};

/// The k of each stored element of a sparse A, from the gathered metadata. Faults on indices that
/// the instruction leaves undefined.
std::vector<int> places_from(const Instruction& instruction, std::span<const Word> metadata);

}  // namespace mmagen::sim
