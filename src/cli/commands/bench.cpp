#include <nlohmann/json.hpp>
#include <random>

#include "cli/bench_chart.hpp"
#include "cli/bench_report.hpp"
#include "cli/replies.hpp"
#include "cli/timed_inputs.hpp"
#include "harness/bench/layers.hpp"
#include "support/system/files.hpp"

namespace mmagen::cli {
namespace {

std::string chart_from(const std::string& file) {
  try {
    return bench_chart(read_input(file, max_spec_file_bytes));
  } catch (const Refused& refused) {
    fail(Exit::refused, "{}: {}", file, refused.what());
  }
}

/// Empty unless shapes are drawn.
std::optional<unsigned> seed_of(const Options& options) {
  if (!options.layers || options.layers_seed) return options.layers_seed;
  constexpr unsigned easy_to_type = 100'000;
  return std::random_device()() % easy_to_type;
}

std::vector<Layer> layers_of(const Options& options, const Spec& spec,
                             const std::optional<unsigned>& seed) {
  constexpr unsigned usual_count = 12;
  if (seed) return draw_layers(*seed, options.sample == 0 ? usual_count : options.sample);
  std::vector<Layer> unnamed;
  for (const GemmShape& shape : timed_shapes(options, spec)) unnamed.push_back({.shape = shape});
  return unnamed;
}

std::vector<BenchRow> rows_of(const Options& options, const std::optional<unsigned>& seed) {
  std::vector<BenchRow> rows;
  for (const Inputs inputs = timed_inputs(options); const Spec& spec : inputs.specs) {
    const int batches = batches_of(options, spec);
    for (const auto& [name, shape] : layers_of(options, spec, seed)) {
      require_testable(shape, batches);
      rows.push_back({sized_for(options, spec, shape), shape, batches, name});
    }
  }
  return rows;
}

}  // namespace

Exit bench_command(const Options& options) {
  if (!options.from.empty()) {
    write_output(options.output, chart_from(options.from));
    return Exit::done;
  }
  const std::optional<unsigned> seed = seed_of(options);
  std::vector<BenchRow> rows = rows_of(options, seed);
  GpuArena arena(separation_of(options));
  CompileQueue queue = queue_for(options, arena.device());
  const BenchReport report(rows,
                           {arena.device().name(), options.route(), separation_of(options), seed});

  // The table grows as rows finish: on standard output if it is the result, else as progress.
  const std::string& format = options.output_format;
  const bool is_result = format == "table" && options.output == "-";
  std::string table;
  const auto show = [&](const std::string& lines) {
    table += lines;
    if (is_result) return write_output("-", lines);
    std::fputs(lines.c_str(), stderr);
  };
  show(report.heading());
  bench(rows, arena, queue,
        {final_pace.turn_microseconds, options.rounds.value_or(final_pace.rounds)},
        [&](const BenchRow& row) { show(report.line_for(row)); });
  show(report.summary());
  if (format != "table") {
    const std::string results = json_text(report.json());
    write_output(options.output, format == "svg" ? bench_chart(results) : results);
  } else if (!is_result) {
    write_output(options.output, table);
  }

  Exit status = Exit::done;
  for (const BenchRow& row : rows) {
    if (row.failure) status = std::max(status, row.failure->status());
  }
  return status;
}

}  // namespace mmagen::cli
