#include "emit/picture/panel.hpp"

#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace mmagen::picture {
namespace {

// Room for the numbers of rows, and for a caption and the numbers of columns.
constexpr double left = 26;
constexpr double top = 32;
constexpr double full_width = Page::usable_width - left;
constexpr double half_width = (Page::usable_width - Page::gap) / 2 - left - 1;

int count_of(const Chart& chart, Aspect aspect) {
  const Operand& operand = chart.operand();
  if (aspect == Aspect::lane) return operand.layout.lanes();
  return aspect == Aspect::reg ? operand.registers() : operand.layout.slots();
}

int index_of(const Chart& chart, Aspect aspect, const Holder& holder) {
  if (aspect == Aspect::lane) return holder.lane;
  return aspect == Aspect::reg ? chart.register_of(holder.slot) : holder.slot;
}

std::string label_of(Aspect aspect, int index) {
  return formatted("{}{}", aspect == Aspect::lane ? "" : name_of(aspect).substr(0, 1), index);
}

/// A few have hues of their own. Many go around the colour wheel, in fours that are shades of one
/// hue: a quad of lanes.
std::string colour_of(int index, int count) {
  constexpr std::array hues{210, 32, 125, 335, 265, 55, 178, 5};
  if (count <= std::ssize(hues))
    return formatted("hsl({},70%,78%)", hues.at(static_cast<std::size_t>(index)));
  const int hue = (hues.front() + 360 * (index / 4) / ceil_div(count, 4)) % 360;
  return formatted("hsl({},70%,{}%)", hue, 90 - 7 * (index % 4));
}

/// A rectangle of elements that have one lane, register or slot.
struct Patch {
  int index = 0;
  int row = 0;
  int col = 0;
  int rows = 1;
  int cols = 1;
};

/// The stretches of one row.
std::vector<Patch> patches_in_row(const Chart& chart, Position start, Aspect aspect, int columns) {
  std::vector<Patch> patches;
  const int row = chart.rows().at(static_cast<std::size_t>(start.row));
  for (int col = 0; col < columns; ++col) {
    const Holder holder =
        chart.holder({row, chart.cols().at(static_cast<std::size_t>(col)), start.block});
    const int index = index_of(chart, aspect, holder);
    if (!patches.empty() && patches.back().index == index) {
      ++patches.back().cols;
    } else {
      patches.push_back({index, start.row, col});
    }
  }
  return patches;
}

std::vector<Patch> patches_of(const Chart& chart, int block, Aspect aspect, const View& view) {
  std::vector<Patch> patches;
  std::map<int, std::size_t> lowest_at;  // By the column in which a patch starts.
  for (int row = 0; row < view.rows; ++row) {
    for (const Patch& next : patches_in_row(chart, {row, 0, block}, aspect, view.cols)) {
      const auto found = lowest_at.find(next.col);
      Patch* above = found == lowest_at.end() ? nullptr : &patches[found->second];
      if (above != nullptr && above->index == next.index && above->cols == next.cols &&
          above->row + above->rows == row) {
        ++above->rows;
      } else {
        lowest_at[next.col] = patches.size();
        patches.push_back(next);
      }
    }
  }
  return patches;
}

/// The whole chart at the smallest size at which every patch has room for its label.
View least_legible(const Chart& chart) {
  View view{static_cast<int>(chart.rows().size()), static_cast<int>(chart.cols().size())};
  for (const Aspect aspect : {Aspect::lane, within_lane(chart)}) {
    const double width = label_width(label_of(aspect, count_of(chart, aspect) - 1).size()) + 1;
    for (const Patch& patch : patches_of(chart, 0, aspect, view)) {
      view.width = std::max(view.width, width / patch.cols);
      view.height = std::max(view.height, (label_height + 1) / patch.rows);
    }
  }
  return view;
}

/// Grows the elements of a small view, but not so far that two panels no longer share a row.
View comfortable(View view) {
  view.width = std::max(view.width, std::min(half_width / view.cols, 26.0));
  view.height = std::max(view.height, std::min(288.0 / view.rows, 18.0));
  return view;
}

/// The least power of two of elements that covers `room`.
int elements_for(double room, double element) {
  int count = 1;
  while (count * element < room) count *= 2;
  return count;
}

void add_axes(Drawing& drawing, const Chart& chart, const View& view) {
  for (int row = 0; row < view.rows; row += elements_for(label_height, view.height)) {
    drawing.add_text(left - 4, top + row * view.height + std::max(view.height / 2 + 3, 8.0), "row",
                     formatted("{}", chart.rows().at(static_cast<std::size_t>(row))));
  }
  for (int col = 0; col < view.cols; col += elements_for(label_width(3), view.width)) {
    drawing.add_text(left + (col + 0.5) * view.width, top - 4, "col",
                     formatted("{}", chart.cols().at(static_cast<std::size_t>(col))));
  }
}

}  // namespace

Aspect within_lane(const Chart& chart) {
  const int slots = chart.operand().layout.slots();
  return chart.operand().registers() == 1 && slots > 1 && slots <= 16 ? Aspect::slot : Aspect::reg;
}

std::vector<View> views_of(const Chart& chart) {
  const View legible = least_legible(chart);
  if (legible.cols * legible.width <= full_width) return {comfortable(legible)};
  const double side = full_width / legible.cols;
  View corner = legible;
  corner.rows = std::min(legible.rows, elements_for(32 * label_height, legible.height));
  corner.cols = elements_for(half_width, legible.width) / 2;
  return {{legible.rows, legible.cols, side, side}, comfortable(corner)};
}

Drawing panel(const Chart& chart, int block, Aspect aspect, const View& view) {
  const Box area{left, top, view.cols * view.width, view.rows * view.height};
  const std::string caption =
      formatted("{}{}{}s", view.cols < std::ssize(chart.cols()) ? "top left corner, " : "",
                chart.blocks() > 1 ? formatted("block {}, ", block) : "", aspect);
  constexpr double caption_width = 112;
  Drawing drawing{.width = left + std::max(area.width, caption_width),
                  .height = top + area.height + 4};
  drawing.add_text(left, top - 17, "remark", caption);
  add_axes(drawing, chart, view);
  for (const Patch& patch : patches_of(chart, block, aspect, view)) {
    drawing.add_box({left + patch.col * view.width, top + patch.row * view.height,
                     patch.cols * view.width, patch.rows * view.height},
                    colour_of(patch.index, count_of(chart, aspect)), label_of(aspect, patch.index));
  }
  constexpr double finest = 5;
  drawing.add_ticks(area, view.width < finest ? 1 : view.cols,
                    view.height < finest ? 1 : view.rows);
  return drawing;
}

Drawing legend(const Chart& chart, Aspect aspect) {
  constexpr int per_row = 32;
  constexpr double start = 70;
  constexpr double width = 30;
  constexpr double height = 16;
  const int count = count_of(chart, aspect);
  Drawing drawing{.width = Page::usable_width, .height = ceil_div(count, per_row) * height + 6};
  drawing.add_text(0, height, "remark", formatted("{}s", aspect));
  for (int index = 0; index < count; ++index) {
    const int row = index / per_row;
    drawing.add_box({start + index % per_row * width, 4 + row * height, width, height},
                    colour_of(index, count), label_of(aspect, index));
  }
  return drawing;
}

}  // namespace mmagen::picture
