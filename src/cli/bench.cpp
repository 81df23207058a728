#include <nlohmann/json.hpp>

#include "cli/bench_chart.hpp"
#include "cli/bench_report.hpp"
#include "cli/replies.hpp"
#include "cli/timed_inputs.hpp"
#include "support/files.hpp"

namespace mmagen::cli {
namespace {

std::string chart_from(const std::string& file) {
  try {
    return bench_chart(read_input(file, max_spec_file_bytes));
  } catch (const Refused& refused) {
    fail(Exit::refused, "{}: {}", file, refused.what());
  }
}

std::vector<BenchRow> rows_of(const Options& options) {
  std::vector<BenchRow> rows;
  for (const Inputs inputs = timed_inputs(options); const Spec& spec : inputs.specs) {
    for (const GemmShape& shape : timed_shapes(options, spec))
      rows.push_back({sized_for(options, spec, shape), shape, batches_of(options, spec)});
  }
  return rows;
}

}  // namespace

Exit bench_command(const Options& options) {
  if (!options.from.empty()) {
    write_output(options.output, chart_from(options.from));
    return Exit::done;
  }
  std::vector<BenchRow> rows = rows_of(options);
  GpuArena arena;
  CompileQueue queue = queue_for(options, arena.device());
  const BenchReport report(rows, arena.device().name(), options.route());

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
