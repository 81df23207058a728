#include "emit/picture/ratio_chart.hpp"

#include <cmath>
#include <span>

#include "emit/picture/page.hpp"
#include "support/text.hpp"

namespace mmagen::picture {
namespace {

constexpr double margin = 16;
constexpr double row_height = 20;
constexpr double labels_width = 140;
constexpr double panel_width = 112;
constexpr double longest_bar = panel_width / 2 - 6;
constexpr double character_width = 6.5;
constexpr std::size_t panels_across = 7;

// Blue and orange stay apart for colour-blind readers.
constexpr std::string_view styles = R"(<style>
text { font-family: "DejaVu Sans", Verdana, sans-serif; font-size: 11px; fill: #1f2328 }
.title { font-size: 14px; font-weight: bold }
.name { text-anchor: middle; font-weight: bold }
.end { text-anchor: end }
.page { fill: #fff }
.stripe { fill: #888; fill-opacity: 0.12 }
.axis { fill: #888 }
.win { fill: #2f81d6 }
.loss { fill: #e2711d }
@media (prefers-color-scheme: dark) { text { fill: #e6edf3 } .page { fill: #0d1117 } }
</style>)";

void add_rectangle(Drawing& drawing, std::string_view style, const Box& box) {
  drawing.elements += formatted(
      "<rect class=\"{}\" x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\"/>\n", style,
      box.x, box.y, box.width, box.height);
}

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
  Drawing drawing;
  const auto write = [&](std::string_view style, const std::string& text, double size) {
    drawing.height += size * row_height;
    drawing.add_text(0, drawing.height - 6, style, text);
    drawing.width =
        std::max(drawing.width, size * character_width * static_cast<double>(text.size()));
  };
  const double scale = full_scale(chart);
  write("title", chart.title, 1.4);
  write("start",
        formatted("Right of the line is faster, left is slower. A full bar is a factor of "
                  "{:.2f} or more.",
                  scale),
        0.9);
  for (const std::string& remark : chart.remarks) write("start", remark, 0.9);
  for (std::span left(chart.series); !left.empty();) {
    const std::size_t count = std::min(left.size(), panels_across);
    add_panels(drawing, chart.rows, left.first(count), scale);
    left = left.subspan(count);
  }
  return formatted(
      R"svg(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}">
{2}
<rect class="page" width="100%" height="100%" rx="6"/>
<g transform="translate({3} {3})">
{4}</g>
</svg>
)svg",
      drawing.width + 2 * margin, drawing.height + 2 * margin, styles, margin, drawing.elements);
}

}  // namespace mmagen::picture
