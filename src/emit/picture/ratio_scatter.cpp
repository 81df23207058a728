#include "emit/picture/ratio_scatter.hpp"

#include <array>
#include <cmath>

#include "emit/picture/speed_page.hpp"
#include "support/text.hpp"
#include "support/xml.hpp"

namespace mmagen::picture {
namespace {

constexpr double axis_width = 36;
constexpr double plot_width = 400;
constexpr double plot_height = 170;
constexpr double above_plot = 62;
constexpr double below_plot = 20;
constexpr double framed_width = axis_width + plot_width + 24;
constexpr double panel_height = above_plot + plot_height + below_plot;
constexpr std::size_t plots_across = 2;

/// Where a panel's values lie on the page.
class Axes {
 public:
  Axes(const RatioScatter::Panel& panel, const Box& plot) : plot_(plot) {
    for (const RatioScatter::Band& band : panel.bands) last_m_ = std::max(last_m_, band.last_m);
    for (const RatioScatter::Dot& dot : panel.dots) {
      constexpr double room = 1.04;
      last_m_ = std::max(last_m_, dot.m);
      lowest_ = std::min(lowest_, dot.ratio / room);
      highest_ = std::max(highest_, dot.ratio * room);
    }
  }

  [[nodiscard]] double x(double m) const {
    return plot_.x + plot_.width * std::log(m) / std::log(last_m_);
  }
  [[nodiscard]] double y(double ratio) const {
    return plot_.y + plot_.height * std::log(highest_ / ratio) / std::log(highest_ / lowest_);
  }
  [[nodiscard]] bool shows(double ratio) const { return lowest_ <= ratio && ratio <= highest_; }

 private:
  Box plot_;
  double last_m_ = 2;
  double lowest_ = 0.78;
  double highest_ = 1.28;
};

void add_ratio_axis(Drawing& drawing, const Axes& axes, const Box& plot) {
  for (const double ratio : std::array{0.125, 0.25, 0.5, 0.8, 1.0, 1.25, 2.0, 3.0, 4.0, 8.0}) {
    if (!axes.shows(ratio)) continue;
    add_rectangle(drawing, ratio == 1 ? "axis" : "stripe",
                  {plot.x, axes.y(ratio) - 0.5, plot.width, 1});
    drawing.add_text(plot.x - 4, axes.y(ratio) + 4, "end", formatted("{}", ratio));
  }
}

void add_bands(Drawing& drawing, const std::vector<RatioScatter::Band>& bands, const Axes& axes,
               const Box& plot) {
  for (bool is_shaded = true; const RatioScatter::Band& band : bands) {
    const double left = axes.x(std::max(1.0, band.first_m - 1));
    const double width = axes.x(band.last_m) - left;
    if (is_shaded) add_rectangle(drawing, "stripe", {left, plot.y, width, plot.height});
    is_shaded = !is_shaded;
    drawing.add_text(left + width, plot.y + plot.height + 14, "middle",
                     formatted("{}", band.last_m));
    if (!band.mean) continue;
    add_rectangle(drawing, "mean", {left, axes.y(*band.mean) - 1, width, 2});
    drawing.add_text(left + width / 2, plot.y - 5, "middle", formatted("{:.2f}", *band.mean));
  }
}

void add_panel(Drawing& drawing, const RatioScatter::Panel& panel, double left, double top) {
  const Box plot{left + axis_width, top + above_plot, plot_width, plot_height};
  const Axes axes(panel, plot);
  drawing.add_text(plot.x + plot.width / 2, top + 24, "name", panel.name);
  drawing.add_text(plot.x + plot.width / 2, top + 39, "middle", panel.summary);
  drawing.add_text(plot.x, plot.y + plot.height + 14, "middle", "M = 1");
  add_ratio_axis(drawing, axes, plot);
  add_bands(drawing, panel.bands, axes, plot);
  for (const RatioScatter::Dot& dot : panel.dots) {
    drawing.elements += formatted(
        "<circle class=\"{}\" cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"2.5\"><title>{}</title></circle>\n",
        dot.ratio < 1 ? "loss" : "win", axes.x(dot.m), axes.y(dot.ratio), xml_escaped(dot.label));
  }
  drawing.width = std::max(drawing.width, left + framed_width);
  drawing.height = top + panel_height;
}

}  // namespace

std::string as_svg(const RatioScatter& chart) {
  std::vector<std::string> remarks{
      "A dot is one layer at one M; above 1, mmagen is faster. Each band of M has its geometric "
      "mean."};
  remarks.insert(remarks.end(), chart.remarks.begin(), chart.remarks.end());
  Drawing drawing = speed_heading(chart.title, remarks);
  double top = 0;
  for (std::size_t i = 0; i < chart.panels.size(); ++i) {
    const std::size_t column = i % plots_across;
    if (column == 0) top = drawing.height;
    add_panel(drawing, chart.panels[i], static_cast<double>(column) * framed_width, top);
  }
  return speed_svg(drawing);
}

}  // namespace mmagen::picture
