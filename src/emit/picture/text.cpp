#include <bit>

#include "emit/picture/chart.hpp"
#include "emit/picture/picture.hpp"
#include "support/text.hpp"

namespace mmagen::picture {
namespace {

constexpr std::size_t line_width = 100;

/// Rows of cells. The first row and the first column are labels.
using Table = std::vector<std::vector<std::string>>;

/// The elements that share a cell. Bits and nibbles would make a grid too large to read, so a
/// register's worth of neighbours is one cell.
struct Run {
  int rows = 1;
  int cols = 1;
};

Run run_of(const Operand& operand) {
  if (bits_of(operand.type) > 4 || operand.layout.slot.empty()) return {};
  const Digit& lowest = operand.layout.slot.front();
  const int length = std::min(lowest.radix, operand.register_bits() / operand.slot_bits);
  return {lowest.step == rows(1) ? length : 1, lowest.step == cols(1) ? length : 1};
}

std::string span(int first, int length) {
  return length == 1 ? formatted("{}", first) : formatted("{}-{}", first, first + length - 1);
}

std::string cell(const Chart& chart, Position position, int length) {
  const auto [lane, slot] = chart.holder(position);
  const bool whole = chart.operand().slot_bits == chart.operand().register_bits();
  return formatted("{}:r{}{}", lane, chart.register_of(slot),
                   whole ? "" : "." + span(chart.part_of(slot), length));
}

Table table_of(const Chart& chart, int block) {
  const Run run = run_of(chart.operand());
  Table table{{""}};
  for (const int col : chart.cols()) {
    if (col % run.cols == 0) table.front().push_back(span(col, run.cols));
  }
  for (const int row : chart.rows()) {
    if (row % run.rows != 0) continue;
    table.push_back({span(row, run.rows)});
    for (const int col : chart.cols()) {
      if (col % run.cols == 0)
        table.back().push_back(cell(chart, {row, col, block}, run.rows * run.cols));
    }
  }
  return table;
}

/// A table that is wider than a line is cut into bands, each of a power of two of columns.
std::string printed(const Table& table) {
  std::size_t label_width = 0;
  std::size_t width = 0;
  for (const auto& row : table) {
    label_width = std::max(label_width, row.front().size());
    for (const std::string& each : row) width = std::max(width, each.size() + 1);
  }
  const std::size_t band = std::bit_floor((line_width - label_width - 2) / width);
  std::vector<std::string> bands;
  for (std::size_t first = 1; first < table.front().size(); first += band) {
    std::string& text = bands.emplace_back();
    for (const auto& row : table) {
      text += formatted("{:>{}} |", row.front(), label_width);
      for (std::size_t i = first; i < std::min(first + band, row.size()); ++i)
        text += formatted("{:>{}}", row[i], width);
      text += "\n";
    }
  }
  return join(bands, "\n");
}

}  // namespace

std::string as_text(const Instruction& instruction) {
  std::string text = title_of(instruction) + "\n";
  const std::vector<Chart> charts = charts_of(instruction);
  if (!charts.empty())
    text += "A cell reads lane:register.part; a register's parts count from its lowest bits.\n";
  for (const std::string& remark : remarks_on(instruction)) text += remark + "\n";
  for (const Chart& chart : charts) {
    text += formatted("\n{}\n", chart.heading());
    for (const std::string& remark : chart.remarks()) text += remark + "\n";
    for (int block = 0; block < chart.blocks(); ++block) {
      if (chart.blocks() > 1) text += formatted("\nBlock {}", block);
      text += "\n" + printed(table_of(chart, block));
    }
  }
  return text;
}

}  // namespace mmagen::picture
