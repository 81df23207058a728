#include "catalog/arithmetic.hpp"
#include "cli/inputs.hpp"
#include "cli/progress.hpp"
#include "cli/rows.hpp"
#include "harness/verify/agreement.hpp"
#include "support/system/files.hpp"

namespace mmagen::cli {
namespace {

/// Layouts and wgmma's N do not change the arithmetic, so one of each stands for all.
std::vector<Resolution> rows_to_compare(const Options& options, const Target& target) {
  constexpr int wgmma_n = 16;
  std::vector<Resolution> rows;
  for (const Entry& entry : entries_of(options, {&target})) {
    const Form& form = entry.form;
    if (form.layout_a != plain_form.layout_a || form.layout_b != plain_form.layout_b) continue;
    if (form.family != Family::wgmma || form.n == wgmma_n) rows.push_back(resolve(entry));
  }
  if (rows.empty()) fail(Exit::refused, "there is no {} instruction to compare", options.family);
  return rows;
}

std::string line_about(const Resolution& row, const Agreement& agreement) {
  const Instruction& instruction = row.instruction();
  return formatted("{} ({}{}): {} of {} outputs differ{}{}\n", id_of(row),
                   instruction.emulation.empty() ? "" : "emulated, ",
                   arithmetic_of(instruction).evidence, agreement.differing, agreement.outputs,
                   agreement.differing == 0 ? "" : "; ", agreement.first_difference);
}

}  // namespace

Exit compare_command(const Options& options) {
  CudaDevice gpu;
  const std::vector<Resolution> rows = rows_to_compare(options, gpu.target());
  std::vector<ir::Module> modules;
  std::ranges::transform(rows, std::back_inserter(modules), module_for);
  gpu.load(compile(modules, {.route = options.route()}).binary);

  const auto progress = progress_of("comparing", std::ssize(rows));
  std::string report;
  Agreement all;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Agreement agreement =
        measure_agreement(rows[i], modules[i], gpu, options.outputs, options.jobs);
    report += line_about(rows[i], agreement);
    all.outputs += agreement.outputs;
    all.differing += agreement.differing;
    progress(1);
  }
  report += formatted("{} instructions on {}: {} of {} outputs differ\n", rows.size(), gpu.name(),
                      all.differing, all.outputs);
  write_output(options.output, report);
  return all.differing == 0 ? Exit::done : Exit::wrong_result;
}

}  // namespace mmagen::cli
