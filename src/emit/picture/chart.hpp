// An operand's lane map turned around: for each element, who holds it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "catalog/instruction.hpp"

namespace mmagen::picture {

struct Holder {
  int lane = 0;
  int slot = 0;
};

class Chart {
 public:
  Chart(std::string title, const Operand& operand);

  [[nodiscard]] const Operand& operand() const { return operand_; }
  /// The rows and the columns that anyone holds. Metadata for pairs skips every other column.
  [[nodiscard]] const std::vector<int>& rows() const { return rows_; }
  [[nodiscard]] const std::vector<int>& cols() const { return cols_; }
  [[nodiscard]] int blocks() const { return operand_.layout.extent().block; }
  /// The lowest lane that holds an element, and its lowest slot for it.
  [[nodiscard]] Holder holder(Position position) const { return holders_.at(position).front(); }

  /// The register in which a slot begins.
  [[nodiscard]] int register_of(int slot) const;
  /// How many slots begin in that register below it.
  [[nodiscard]] int part_of(int slot) const;

  /// The operand's name, size and registers.
  [[nodiscard]] std::string heading() const;
  /// Sentences about what a grid of first holders leaves out.
  [[nodiscard]] std::vector<std::string> remarks() const;

 private:
  std::string title_;
  Operand operand_;
  std::map<Position, std::vector<Holder>> holders_;
  std::vector<int> rows_;
  std::vector<int> cols_;
};

/// One for each operand in registers; C and D share one if they are alike.
std::vector<Chart> charts_of(const Instruction& instruction);

/// The mnemonic and the target.
std::string title_of(const Instruction& instruction);
/// Sentences about the whole: operands that have no chart, and maps that are unconfirmed.
std::vector<std::string> remarks_on(const Instruction& instruction);

}  // namespace mmagen::picture
