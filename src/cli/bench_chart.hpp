#pragma once

#include <string>
#include <string_view>

namespace mmagen::cli {

/// An SVG of the JSON that `bench` writes. Refuses any other text.
std::string bench_chart(std::string_view results);

}  // namespace mmagen::cli
