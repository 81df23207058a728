#include "emit/picture/speed_page.hpp"

#include "support/text.hpp"

namespace mmagen::picture {
namespace {

constexpr double speed_margin = 16;

// Blue and orange stay apart for colour-blind readers.
constexpr std::string_view speed_styles = R"(<style>
text { font-family: "DejaVu Sans", Verdana, sans-serif; font-size: 11px; fill: #1f2328 }
.title { font-size: 14px; font-weight: bold }
.name { text-anchor: middle; font-weight: bold }
.end { text-anchor: end }
.page { fill: #fff }
.stripe { fill: #888; fill-opacity: 0.12 }
.mean { fill: #1f2328 }
.middle { text-anchor: middle }
.axis { fill: #888 }
.win { fill: #2f81d6 }
.loss { fill: #e2711d }
@media (prefers-color-scheme: dark) { text, .mean { fill: #e6edf3 } .page { fill: #0d1117 } }
</style>)";

}  // namespace

Drawing speed_heading(const std::string& title, const std::vector<std::string>& remarks) {
  constexpr double line_height = 20;
  constexpr double character_width = 6.5;
  Drawing drawing;
  const auto write = [&](std::string_view style, const std::string& text, double size) {
    drawing.height += size * line_height;
    drawing.add_text(0, drawing.height - 6, style, text);
    drawing.width =
        std::max(drawing.width, size * character_width * static_cast<double>(text.size()));
  };
  write("title", title, 1.4);
  for (const std::string& remark : remarks) write("start", remark, 0.9);
  return drawing;
}

void add_rectangle(Drawing& drawing, std::string_view style, const Box& box) {
  drawing.elements += formatted(
      "<rect class=\"{}\" x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\"/>\n", style,
      box.x, box.y, box.width, box.height);
}

std::string speed_svg(const Drawing& drawing) {
  return formatted(
      R"svg(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}">
{2}
<rect class="page" width="100%" height="100%" rx="6"/>
<g transform="translate({3} {3})">
{4}</g>
</svg>
)svg",
      drawing.width + 2 * speed_margin, drawing.height + 2 * speed_margin, speed_styles,
      speed_margin, drawing.elements);
}

}  // namespace mmagen::picture
