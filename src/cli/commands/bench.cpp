#include <nlohmann/json.hpp>
#include <random>

#include "cli/bench_chart.hpp"
#include "cli/bench_report.hpp"
#include "cli/commands/commands.hpp"
#include "cli/replies.hpp"
#include "cli/timed_inputs.hpp"
#include "harness/bench/layers.hpp"
#include "support/system/files.hpp"

namespace mmagen::cli {
namespace {

struct BenchArguments {
  TimingOptions timing;
  OutputOptions output;
  bool layers = false;
  std::optional<unsigned> seed;
  unsigned sample = 12;
  int rounds = final_pace.rounds;
  bool no_peer = false;
  std::string from;
};

void declare(Flags& flags, BenchArguments& options) {
  options.timing.add_to(flags);
  options.output.add_output(flags);
  flags
      .add_switch("--layers", options.layers, "Draws real models' layers, at random M up to 10,000")
      .excludes("--suite")
      .excludes("--shape");
  flags.add("--seed", &options.seed, "N", "Repeats a draw; by default, each run has its own")
      .needs("--layers");
  flags.add("--sample", &options.sample, "N", "How many layers to draw; by default, 12")
      .between(1, 1000)
      .needs("--layers");
  flags.add("--rounds", &options.rounds, "N", "Turns that each side gets; by default, 16")
      .between(2, 1000);
  flags.add_switch("--no-peer", options.no_peer, "Times mmagen alone, and loads no library");
  options.output.add_format(flags, {"table", "json", "svg"});
  flags.add("--from", &options.from, "FILE", "Times nothing, and draws the chart of saved JSON")
      .not_empty()
      .reads();
}

void check_flags(const BenchArguments& options, const GivenFlags& given) {
  if (options.from.empty()) return;
  for (const std::string& flag : given) {
    if (flag == "--from" || flag == "--output") continue;
    if (flag != "--format" || options.output.typed_format != "svg")
      fail(Exit::usage, "--from only draws a chart, so {} does not apply", flag);
  }
}

std::string chart_from(const std::string& file) {
  try {
    return bench_chart(read_input(file, max_spec_file_bytes));
  } catch (const Refused& refused) {
    fail(Exit::refused, "{}: {}", file, refused.what());
  }
}

/// Empty unless shapes are drawn.
std::optional<unsigned> seed_of(const BenchArguments& options) {
  if (!options.layers || options.seed) return options.seed;
  constexpr unsigned easy_to_type = 100'000;
  return std::random_device()() % easy_to_type;
}

std::vector<Layer> layers_of(const BenchArguments& options, const Spec& spec,
                             const std::optional<unsigned>& seed) {
  if (seed) return draw_layers(*seed, options.sample, spec.gemm.grouping);
  std::vector<Layer> unnamed;
  for (const GemmShape& shape : timed_shapes(options.timing, spec))
    unnamed.push_back({.shape = shape});
  return unnamed;
}

std::vector<BenchRow> rows_of(const BenchArguments& options, const Inputs& inputs,
                              const std::optional<unsigned>& seed) {
  // A model's layers have constant N and K.
  const std::string fix = options.timing.fix.empty() && options.layers ? "nk" : options.timing.fix;
  std::vector<BenchRow> rows;
  for (const Spec& spec : inputs.specs) {
    for (const auto& [name, shape, experts] : layers_of(options, spec, seed)) {
      const int batches =
          experts != 0 && !options.timing.groups ? experts : batches_of(options.timing, spec);
      require_testable(shape, batches, spec.gemm);
      rows.push_back({sized_for(fix, spec, shape), shape, batches, name});
    }
  }
  return rows;
}

Exit execute(const BenchArguments& options) {
  if (!options.from.empty()) {
    write_output(options.output.path, chart_from(options.from));
    return Exit::done;
  }
  const std::optional<unsigned> seed = seed_of(options);
  const Inputs inputs = timed_inputs(options.timing, options.output.typed_format == "json");
  std::vector<BenchRow> rows = rows_of(options, inputs, seed);
  GpuArena arena(vendor_of(inputs), separation_of(options.timing));
  CompileQueue queue = queue_for(options.timing, arena.device());
  const BenchReport report(rows, {arena.device().name(), options.timing.build.route(),
                                  separation_of(options.timing), seed});

  // The table grows as rows finish: on standard output if it is the result, else as progress.
  const std::string format = options.output.format();
  const bool is_result = format == "table" && options.output.path == "-";
  std::string table;
  const auto show = [&](const std::string& lines) {
    table += lines;
    if (is_result) return write_output("-", lines);
    std::fputs(lines.c_str(), stderr);
  };
  show(report.heading());
  bench(
      rows, arena, queue, {final_pace.turn_microseconds, options.rounds},
      [&](const BenchRow& row) { show(report.line_for(row)); },
      options.no_peer ? Peers::left_out : Peers::raced);
  show(report.summary());
  if (format != "table") {
    const std::string results = json_text(report.json());
    write_output(options.output.path, format == "svg" ? bench_chart(results) : results);
  } else if (!is_result) {
    write_output(options.output.path, table);
  }

  Exit status = Exit::done;
  for (const BenchRow& row : rows) {
    if (row.failure) status = worse_of(status, row.failure->status());
  }
  return status;
}

}  // namespace

Command bench_command() {
  return make_command<BenchArguments>(
      {"bench", "Times a gemm on the GPU beside cuBLAS, cuSPARSELt or hipBLASLt",
       "--spec gemm.json --layers"},
      declare, execute, check_flags);
}

}  // namespace mmagen::cli
