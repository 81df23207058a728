#include "emit/picture/page.hpp"

#include "support/text.hpp"
#include "support/xml.hpp"

namespace mmagen::picture {
namespace {

constexpr double margin = 20;
constexpr double line_height = 20;
constexpr std::size_t line_characters = 150;

constexpr std::string_view styles = R"(<style>
text { font-family: "DejaVu Sans", Verdana, sans-serif; font-size: 9px; fill: #111 }
.title { font-size: 15px; font-weight: bold }
.heading { font-size: 13px; font-weight: bold }
.remark { font-size: 12px; fill: #444 }
.cell { text-anchor: middle }
.row { text-anchor: end; fill: #666 }
.col { text-anchor: middle; fill: #666 }
g rect { stroke: #fff }
path { stroke: #fff; stroke-opacity: 0.35; stroke-width: 0.6 }
</style>)";

/// SVG does not wrap text.
std::vector<std::string> wrapped(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string& word : split(text, " ")) {
    if (lines.empty() || lines.back().size() + word.size() >= line_characters) {
      lines.push_back(word);
    } else {
      lines.back() += " " + word;
    }
  }
  return lines;
}

}  // namespace

void Drawing::add_box(const Box& box, std::string_view colour, std::string_view label) {
  elements += formatted(R"(<rect x="{:.5g}" y="{:.5g}" width="{:.5g}" height="{:.5g}" fill="{}"/>)",
                        box.x, box.y, box.width, box.height, colour);
  elements += "\n";
  if (box.width >= label_width(label.size()) && box.height >= label_height)
    add_text(box.x + box.width / 2, box.y + box.height / 2 + 3.2, "cell", label);
}

void Drawing::add_text(double x, double baseline, std::string_view style, std::string_view text) {
  elements += formatted("<text x=\"{:.5g}\" y=\"{:.5g}\" class=\"{}\">{}</text>\n", x, baseline,
                        style, xml_escaped(text));
}

void Drawing::add_ticks(const Box& box, int across, int down) {
  std::string path;
  for (int i = 1; i < across; ++i)
    path += formatted("M{:.5g} {:.5g}v{:.5g}", box.x + box.width * i / across, box.y, box.height);
  for (int i = 1; i < down; ++i)
    path += formatted("M{:.5g} {:.5g}h{:.5g}", box.x, box.y + box.height * i / down, box.width);
  if (!path.empty()) elements += formatted("<path d=\"{}\"/>\n", path);
}

void Page::place(const Drawing& drawing) {
  if (x_ > 0 && x_ + drawing.width > usable_width) new_row();
  elements_ += formatted("<g transform=\"translate({:.6g} {:.6g})\">\n{}</g>\n", margin + x_,
                         margin + top_, drawing.elements);
  x_ += drawing.width + gap;
  bottom_ = std::max(bottom_, top_ + drawing.height);
}

void Page::new_row(double space) {
  x_ = 0;
  top_ = bottom_ += space;
}

void Page::write(std::string_view style, std::string_view text) {
  for (const std::string& line : wrapped(text)) {
    Drawing drawing{.width = usable_width, .height = line_height};
    drawing.add_text(0, line_height - 6, style, line);
    place(drawing);
  }
}

std::string Page::svg() const {
  return formatted(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}">
{2}
<rect width="100%" height="100%" fill="#fff"/>
{3}</svg>
)",
      usable_width + 2 * margin, bottom_ + 2 * margin, styles, elements_);
}

}  // namespace mmagen::picture
