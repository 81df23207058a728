// Speeds against a peer, as bars that go left for a loss and right for a win.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace mmagen::picture {

struct RatioChart {
  struct Cell {
    std::optional<double> ratio;  ///< Above 0.
    std::string note;             ///< After the ratio, or in its place.
  };
  struct Series {
    std::string name;
    std::map<std::string, Cell> cells;  ///< By row.
  };

  std::string title;
  std::vector<std::string> remarks;
  std::vector<std::string> rows;  ///< The last sums up the others.
  std::vector<Series> series;
};

/// A panel for each series.
std::string as_svg(const RatioChart& chart);

}  // namespace mmagen::picture
