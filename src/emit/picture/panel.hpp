// One block of an operand as coloured patches.
#pragma once

#include <cstdint>

#include "emit/picture/chart.hpp"
#include "emit/picture/page.hpp"

namespace mmagen::picture {

/// What a patch's colour and label stand for.
enum class Aspect : std::uint8_t { lane, reg, slot };
constexpr auto spellings(Aspect /*tag*/) { return names("lane", "register", "slot"); }

/// Registers or, where one register holds a few elements, its slots.
Aspect within_lane(const Chart& chart);

/// How many of a chart's first rows and columns are drawn, and the size of an element.
struct View {
  int rows = 0;
  int cols = 0;
  double width = 0;
  double height = 0;
};

/// The whole chart, with room for labels if the page has it. Otherwise a second view follows: a
/// corner that is large enough for them.
std::vector<View> views_of(const Chart& chart);

Drawing panel(const Chart& chart, int block, Aspect aspect, const View& view);
/// The colour of every lane, register or slot.
Drawing legend(const Chart& chart, Aspect aspect);

}  // namespace mmagen::picture
