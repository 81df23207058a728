#include "cli/bench_chart.hpp"

#include <nlohmann/json.hpp>

#include "emit/picture/ratio_chart.hpp"
#include "spec/json_text.hpp"
#include "support/error.hpp"

namespace mmagen::cli {
namespace {

using nlohmann::json;
using picture::RatioChart;

constexpr const char* mean_row = "geometric mean";
constexpr std::size_t most_cells = 10'000;

RatioChart::Cell cell_of(const json& ratio) {
  if (ratio.is_null()) return {.note = "no peer"};
  if (ratio.get<double>() <= 0) refuse("bad_value", "", "a ratio must be above 0");
  return {ratio.get<double>()};
}

void add_row(RatioChart& chart, RatioChart::Series& series, const json& row) {
  const auto size = [&](const char* axis) { return row.at("shape").at(axis).get<std::int64_t>(); };
  const std::string label = formatted("{} x {} x {}", size("m"), size("n"), size("k"));
  add_once(chart.rows, label);
  RatioChart::Cell& cell = series.cells[label];
  cell = row.at("ok").get<bool>() ? cell_of(row.at("ratio")) : RatioChart::Cell{.note = "failed"};
  if (cell.ratio && !row.at("peer").at("same_epilogue").get<bool>()) {
    cell.note.assign(1, '*');
    add_once(chart.remarks, std::string("* Against the plain product, without the epilogue."));
  }
}

RatioChart chart_of(const json& results) {
  if (!results.is_array() || results.empty())
    refuse("bad_value", "", "bench's results are an array, with an object for each spec");
  RatioChart chart;
  std::vector<std::string> gpus;
  for (const json& spec : results) {
    add_once(gpus, spec.at("gpu").get<std::string>());
    RatioChart::Series series{spec.at("name").get<std::string>()};
    for (const json& row : spec.at("rows")) add_row(chart, series, row);
    if (const json& mean = spec.at("geometric_mean"); !mean.is_null())
      series.cells[mean_row] = cell_of(mean);
    chart.series.push_back(std::move(series));
    if (chart.series.size() * chart.rows.size() > most_cells)
      refuse("too_large", "", "its specs times its shapes are over the limit of {}", most_cells);
  }
  chart.rows.emplace_back(mean_row);
  chart.title = formatted("mmagen's speed over cuBLAS's, on {}", listing(gpus, "and"));
  return chart;
}

}  // namespace

std::string bench_chart(std::string_view results) {
  try {
    constexpr std::size_t most_values = 100'000;
    return as_svg(chart_of(parse_json(results, most_values)));
  } catch (const json::exception& error) {
    const std::string_view what = error.what();
    refuse("bad_value", "", "these are not bench's results: {}",
           excerpt(what.substr(what.find("] ") + 2), 100));
  }
}

}  // namespace mmagen::cli
