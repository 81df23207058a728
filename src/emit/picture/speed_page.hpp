// What the charts of speed share: their heading, their styles and their background.
#pragma once

#include <vector>

#include "emit/picture/page.hpp"

namespace mmagen::picture {

/// A drawing that holds only these lines so far.
Drawing speed_heading(const std::string& title, const std::vector<std::string>& remarks);

/// `style` is win, loss, mean, axis or stripe.
void add_rectangle(Drawing& drawing, std::string_view style, const Box& box);

/// It has its own background, which is dark if the viewer's is.
std::string speed_svg(const Drawing& drawing);

}  // namespace mmagen::picture
