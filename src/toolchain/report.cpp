#include "toolchain/report.hpp"

#include "support/text.hpp"

namespace mmagen {
namespace {

/// Adds the number that `pattern` captures in `line`, if it does.
void add_number(int& total, std::string_view line, std::string_view pattern, int unit = 1) {
  if (const auto found = find_match(line, pattern)) total += unit * std::stoi((*found)[1]);
}

KernelReport& report_for(std::vector<KernelReport>& reports, const std::string& kernel) {
  const auto found = std::ranges::find(reports, kernel, &KernelReport::kernel);
  return found != reports.end() ? *found : reports.emplace_back(KernelReport{kernel});
}

}  // namespace

std::string to_text(const KernelReport& report) {
  return formatted(
      "{}: {} registers, {} bytes of shared memory, {} bytes spilled, {} bytes of stack frame{}",
      report.kernel, report.registers, report.shared_bytes, report.spill_bytes, report.stack_bytes,
      report.serialised.empty() ? "" : ", wgmma serialised: " + report.serialised);
}

std::vector<KernelReport> reports_from_ptxas(std::string_view log) {
  std::vector<KernelReport> reports;
  std::string current;
  for (const std::string& line : split(log, "\n")) {
    if (const auto entry = find_match(line, "Compiling entry function '([^']+)'"))
      current = (*entry)[1];
    // These notes come before the function's own lines; the one about setmaxnreg names no function.
    if (const auto note = find_match(line, "\\((C750[89]|C751[0-5])\\) (.*)")) {
      const auto function = find_match(line, "function '([^']+)'");
      const std::string kernel = function ? (*function)[1] : current;
      report_for(reports, kernel).serialised = formatted("{} ({})", (*note)[2], (*note)[1]);
    }
    if (current.empty()) continue;
    KernelReport& report = report_for(reports, current);
    add_number(report.registers, line, "Used ([0-9]+) registers");
    add_number(report.shared_bytes, line, "([0-9]+) bytes smem");
    add_number(report.spill_bytes, line, "([0-9]+) bytes spill stores");
    add_number(report.stack_bytes, line, "([0-9]+) bytes stack frame");
  }
  return reports;
}

std::vector<KernelReport> reports_from_amdgcn(std::string_view assembly) {
  std::vector<KernelReport> reports;
  for (const std::string& line :
       split(assembly.substr(std::min(assembly.find("amdhsa.kernels:"), assembly.size())), "\n")) {
    if (line.starts_with("amdhsa.target")) break;
    if (line.starts_with("  - ")) reports.emplace_back();
    if (reports.empty() || line.starts_with("      "))
      continue;  // Deeper lines describe arguments.
    KernelReport& report = reports.back();
    if (const auto name = find_match(line, "\\.name: +(.+)")) report.kernel = (*name)[1];
    add_number(report.registers, line, "\\.vgpr_count: +([0-9]+)");
    add_number(report.shared_bytes, line, "\\.group_segment_fixed_size: +([0-9]+)");
    add_number(report.spill_bytes, line, "\\.vgpr_spill_count: +([0-9]+)", 4);
    add_number(report.stack_bytes, line, "\\.private_segment_fixed_size: +([0-9]+)");
  }
  return reports;
}

}  // namespace mmagen
