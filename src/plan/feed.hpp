// One matrix on its way from global memory into the stages of a Hopper kernel, by TMA.
#pragma once

#include <string>

#include "layout/shared_tile.hpp"

namespace mmagen {

struct Feed {
  std::string name;  ///< Of the launcher's argument.
  bool is_of_b = false;
  int element_bytes = 0;  ///< Of its tensor map.
  bool k_contiguous = true;
  // A stage's part of it, which arrives in boxes that are each a piece of every line.
  int lines = 0;
  int line_bytes = 0;
  int box_bytes = 0;
  int rows_per_line = 1;  ///< More only in a form that packing made.
  /// For wgmma to read. Else lanes load it.
  bool is_swizzled = true;
  // Along a line, so many elements stand for so many of K.
  int unit_elements = 1;
  int unit_k = 1;
  int sharers = 1;  ///< The blocks that each load some of its lines for all.
  int offset = 0;   ///< In the stage.

  [[nodiscard]] int boxes() const { return (line_bytes + box_bytes - 1) / box_bytes; }
  [[nodiscard]] int panel_bytes() const { return lines * box_bytes; }
  [[nodiscard]] int bytes() const { return boxes() * panel_bytes(); }

  /// As wgmma reads a swizzled one.
  [[nodiscard]] SharedTile tile() const {
    return {lines * rows_per_line, line_bytes / rows_per_line,
            rows_per_line == 2 ? Swizzle::bytes_64 : Swizzle::bytes_128};
  }
};

}  // namespace mmagen
