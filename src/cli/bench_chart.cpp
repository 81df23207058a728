#include "cli/bench_chart.hpp"

#include <nlohmann/json.hpp>

#include "catalog/target.hpp"
#include "emit/picture/ratio_chart.hpp"
#include "emit/picture/ratio_scatter.hpp"
#include "spec/json_text.hpp"
#include "support/error.hpp"

namespace mmagen::cli {
namespace {

using nlohmann::json;
using picture::RatioChart;
using picture::RatioScatter;

constexpr const char* mean_row = "geometric mean";
constexpr std::size_t most_cells = 10'000;

/// Refuses a number that a logarithmic axis cannot show.
double positive(const json& number) {
  if (number.get<double>() <= 0) refuse("bad_value", "", "a ratio or a size must be above 0");
  return number.get<double>();
}

std::optional<double> ratio_of(const json& ratio) {
  return ratio.is_null() ? std::nullopt : std::optional(positive(ratio));
}

std::string label_of(const json& shape) {
  const auto size = [&](const char* axis) { return shape.at(axis).get<std::int64_t>(); };
  return formatted("{} x {} x {}", size("m"), size("n"), size("k"));
}

bool lacks_epilogue(const json& row) { return !row.at("peer").at("same_epilogue").get<bool>(); }

std::string title_of(const json& results) {
  std::vector<std::string> gpus;
  std::vector<std::string> peers;
  for (const json& spec : results) {
    add_once(gpus, spec.at("gpu").get<std::string>());
    const Target* target = find_target(spec.value("target", ""));
    const bool is_amd = target != nullptr && target->vendor() == Vendor::amd;
    add_once(peers, std::string(is_amd ? "hipBLASLt's" : "cuBLAS's"));
  }
  return formatted("mmagen's speed over {}, on {}", listing(peers, "and"), listing(gpus, "and"));
}

void add_row(RatioChart& chart, RatioChart::Series& series, const json& row) {
  const std::string label = label_of(row.at("shape"));
  add_once(chart.rows, label);
  RatioChart::Cell& cell = series.cells[label];
  const bool is_ok = row.at("ok").get<bool>();
  cell = {is_ok ? ratio_of(row.at("ratio")) : std::nullopt};
  if (!cell.ratio) {
    cell.note = is_ok ? "no peer" : "failed";
  } else if (lacks_epilogue(row)) {
    cell.note.assign(1, '*');
    add_once(chart.remarks, std::string("* Against the plain product, without the epilogue."));
  }
}

RatioChart bars_of(const json& results) {
  RatioChart chart{title_of(results)};
  for (const json& spec : results) {
    RatioChart::Series series{spec.at("name").get<std::string>()};
    for (const json& row : spec.at("rows")) add_row(chart, series, row);
    if (const auto mean = ratio_of(spec.at("geometric_mean"))) series.cells[mean_row] = {mean};
    chart.series.push_back(std::move(series));
    if (chart.series.size() * chart.rows.size() > most_cells)
      refuse("too_large", "", "its specs times its shapes are over the limit of {}", most_cells);
  }
  chart.rows.emplace_back(mean_row);
  return chart;
}

/// Also says how the peer's work differs from the spec's, and how many rows have no dot.
void add_dots(RatioScatter& chart, RatioScatter::Panel& panel, const json& rows) {
  const auto remark = [&](const std::string& text) {
    add_once(chart.remarks, formatted("{}: {}.", panel.name, text));
  };
  for (const json& row : rows) {
    if (!row.at("ok").get<bool>() || row.at("ratio").is_null()) continue;
    const double ratio = positive(row.at("ratio"));
    panel.dots.push_back({positive(row.at("shape").at("m")), ratio,
                          formatted("{}, {}: {:.3f}", row.value("layer", "a layer"),
                                    label_of(row.at("shape")), ratio)});
    if (lacks_epilogue(row)) remark("against the plain product, without the epilogue");
    if (const json difference = row.at("peer").value("difference", json()); !difference.is_null())
      remark(formatted("against a product {}", difference.get<std::string>()));
  }
  if (panel.dots.size() < rows.size())
    remark(formatted("{} of {} shapes failed or have no peer", rows.size() - panel.dots.size(),
                     rows.size()));
}

RatioScatter scatter_of(const json& results) {
  RatioScatter chart{title_of(results)};
  for (const json& spec : results) {
    RatioScatter::Panel panel{spec.at("name").get<std::string>()};
    if (const auto mean = ratio_of(spec.at("geometric_mean"))) {
      const json& worst = spec.at("worst");
      panel.summary = formatted("{:.3f} in all; at worst {:.3f}, for {}", *mean,
                                positive(worst.at("ratio")), label_of(worst.at("shape")));
    }
    for (const json& band : spec.at("bands")) {
      panel.bands.push_back({positive(band.at("first_m")), positive(band.at("last_m")),
                             ratio_of(band.at("geometric_mean"))});
    }
    add_dots(chart, panel, spec.at("rows"));
    chart.panels.push_back(std::move(panel));
  }
  return chart;
}

std::string chart_of(const json& results) {
  if (!results.is_array() || results.empty())
    refuse("bad_value", "", "bench's results are an array, with an object for each spec");
  const bool are_layers =
      std::ranges::all_of(results, [](const json& spec) { return spec.contains("bands"); });
  return are_layers ? as_svg(scatter_of(results)) : as_svg(bars_of(results));
}

}  // namespace

std::string bench_chart(std::string_view results) {
  try {
    constexpr std::size_t most_values = 1'000'000;
    return chart_of(parse_json(results, most_values));
  } catch (const json::exception& error) {
    const std::string_view what = error.what();
    refuse("bad_value", "", "these are not bench's results: {}",
           excerpt(what.substr(what.find("] ") + 2), 100));
  }
}

}  // namespace mmagen::cli
