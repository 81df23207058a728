// Speeds against a peer, as dots over M. Both axes are logarithmic.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace mmagen::picture {

/// Every M and ratio is above 0.
struct RatioScatter {
  struct Dot {
    double m = 1;
    double ratio = 1;
    std::string label;  ///< Shown under the pointer.
  };
  struct Band {
    double first_m = 1;
    double last_m = 1;
    std::optional<double> mean;
  };
  struct Panel {
    std::string name;
    std::string summary;
    std::vector<Band> bands;
    std::vector<Dot> dots;
  };

  std::string title;
  std::vector<std::string> remarks;
  std::vector<Panel> panels;
};

std::string as_svg(const RatioScatter& chart);

}  // namespace mmagen::picture
