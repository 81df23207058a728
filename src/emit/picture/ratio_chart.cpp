#include "emit/picture/ratio_chart.hpp"

#include <cmath>
#include <span>

#include "emit/picture/speed_page.hpp"
#include "support/text.hpp"

namespace mmagen::picture {
namespace {

constexpr double row_height = 20;
constexpr double labels_width = 140;
constexpr double panel_width = 112;
constexpr double longest_bar = panel_width / 2 - 6;
constexpr std::size_t panels_across = 7;

/// The ratio that a full bar stands for. One outlier must not flatten all the other bars.
double full_scale(const RatioChart& chart) {
  double widest = 1.1;
  for (const RatioChart::Series& series : chart.series) {
    for (const auto& [row, cell] : series.cells) {
      if (cell.ratio) widest = std::max({widest, *cell.ratio, 1 / *cell.ratio});
    }
  }
  return std::min(widest, 1.5);
}

/// The number stands on the side of the axis that the bar leaves free.
void add_cell(Drawing& drawing, const RatioChart::Cell& cell, double axis, double top,
              double scale) {
  const double ratio = cell.ratio.value_or(1);
  const bool loses = ratio < 1;
  const double length = longest_bar * std::min(std::abs(std::log(ratio)) / std::log(scale), 1.0);
  if (cell.ratio) {
    add_rectangle(drawing, loses ? "loss" : "win",
                  {loses ? axis - length : axis, top + 4, length, row_height - 8});
  }
  drawing.add_text(loses ? axis + 4 : axis - 4, top + 14, loses ? "start" : "end",
                   cell.ratio ? formatted("{:.3f}{}", ratio, cell.note) : cell.note);
}

/// Panels side by side, below what is drawn so far.
void add_panels(Drawing& drawing, const std::vector<std::string>& rows,
                std::span<const RatioChart::Series> panels, double scale) {
  const double top = drawing.height + 1.5 * row_height;
  const double width = labels_width + static_cast<double>(panels.size()) * panel_width;
  const auto top_of = [&](std::size_t row) { return top + static_cast<double>(row) * row_height; };
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (row % 2 == 0) add_rectangle(drawing, "stripe", {0, top_of(row), width, row_height});
    drawing.add_text(4, top_of(row) + 14, "start", rows[row]);
  }
  add_rectangle(drawing, "axis", {0, top_of(rows.size() - 1), width, 1});
  for (double axis = labels_width + panel_width / 2; const RatioChart::Series& series : panels) {
    drawing.add_text(axis, top - 6, "name", series.name);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (const auto cell = series.cells.find(rows[row]); cell != series.cells.end())
        add_cell(drawing, cell->second, axis, top_of(row), scale);
    }
    add_rectangle(drawing, "axis", {axis - 0.5, top, 1, top_of(rows.size()) - top});
    axis += panel_width;
  }
  drawing.width = std::max(drawing.width, width);
  drawing.height = top_of(rows.size());
}

}  // namespace

std::string as_svg(const RatioChart& chart) {
  const double scale = full_scale(chart);
  std::vector<std::string> remarks{formatted(
      "Right of the line is faster, left is slower. A full bar is a factor of {:.2f} or more.",
      scale)};
  remarks.insert(remarks.end(), chart.remarks.begin(), chart.remarks.end());
  Drawing drawing = speed_heading(chart.title, remarks);
  for (std::span left(chart.series); !left.empty();) {
    const std::size_t count = std::min(left.size(), panels_across);
    add_panels(drawing, chart.rows, left.first(count), scale);
    left = left.subspan(count);
  }
  return speed_svg(drawing);
}

}  // namespace mmagen::picture
