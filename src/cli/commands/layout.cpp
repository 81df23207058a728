#include "cli/inputs.hpp"
#include "emit/picture/picture.hpp"
#include "support/system/files.hpp"

namespace mmagen::cli {
namespace {

Instruction the_one_instruction(const std::vector<Resolution>& resolutions) {
  if (resolutions.size() > 1)
    fail(Exit::usage, "layout shows one spec on one target; choose with --name and --target");
  const Resolution& resolution = resolutions.front();
  if (resolution.spec.op == Op::gemm)
    fail(Exit::usage, "{} is a gemm, which has no fragments to show", resolution.spec.name);
  return resolution.instruction();
}

}  // namespace

Exit layout_command(const Options& options) {
  const Instruction instruction = the_one_instruction(resolved_inputs(options));
  if (instruction.d.opaque) {
    refuse("opaque_fragments", "family",
           "NVIDIA does not say which lane holds which element of a wmma fragment; the family mma "
           "has known layouts");
  }
  auto* draw = picture::as_text;
  if (options.output_format == "json") draw = picture::as_json;
  if (options.output_format == "svg") draw = picture::as_svg;
  write_output(options.output, draw(instruction));
  return Exit::done;
}

}  // namespace mmagen::cli
