// An SVG page that grows downwards, on which drawings flow like words.
#pragma once

#include <string>
#include <string_view>

namespace mmagen::picture {

struct Box {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
};

/// SVG elements, drawn from their own origin.
struct Drawing {
  double width = 0;
  double height = 0;
  std::string elements;

  /// With `label` in its middle, if that fits.
  void add_box(const Box& box, std::string_view colour, std::string_view label);
  /// `style` is one of the page's classes: title, heading, remark, cell, row or col.
  void add_text(double x, double baseline, std::string_view style, std::string_view text);
  /// Faint lines that cut `box` into equal parts.
  void add_ticks(const Box& box, int across, int down);
};

/// The least room that a box needs to show a label of so many characters.
constexpr double label_width(std::size_t characters) {
  return 6.0 * static_cast<double>(characters) + 3;
}
constexpr double label_height = 13;

class Page {
 public:
  static constexpr double usable_width = 1120;
  static constexpr double gap = 16;

  /// To the right of the last drawing, or below it if there is no room.
  void place(const Drawing& drawing);
  /// The next drawing starts a row, `space` further down.
  void new_row(double space = 0);
  /// Text on rows of its own.
  void write(std::string_view style, std::string_view text);
  [[nodiscard]] std::string svg() const;

 private:
  std::string elements_;
  double x_ = 0;
  double top_ = 0;
  double bottom_ = 0;
};

}  // namespace mmagen::picture
