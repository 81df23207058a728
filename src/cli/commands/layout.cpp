#include "cli/commands/commands.hpp"
#include "cli/inputs.hpp"
#include "emit/picture/picture.hpp"
#include "support/system/files.hpp"

namespace mmagen::cli {
namespace {

struct LayoutArguments {
  SpecOptions specs;
  OutputOptions output;
};

void declare(Flags& flags, LayoutArguments& options) {
  options.specs.add_to(flags);
  options.output.add_format(flags, {"text", "json", "svg"});
  options.output.add_output(flags);
}

Instruction the_one_instruction(const std::vector<Resolution>& resolutions) {
  if (resolutions.size() > 1)
    fail(Exit::usage, "layout shows one spec on one target; choose with --name and --target");
  const Resolution& resolution = resolutions.front();
  if (resolution.spec.op == Op::gemm)
    fail(Exit::usage, "{} is a gemm, which has no fragments to show", resolution.spec.name);
  return resolution.instruction();
}

Exit execute(const LayoutArguments& options) {
  const Instruction instruction = the_one_instruction(
      resolved_inputs(options.specs, Stubs::refused, options.output.typed_format == "json"));
  if (instruction.d.opaque) {
    refuse("opaque_fragments", "family",
           "NVIDIA does not say which lane holds which element of a wmma fragment; the family mma "
           "has known layouts");
  }
  auto* draw = picture::as_text;
  if (options.output.format() == "json") draw = picture::as_json;
  if (options.output.format() == "svg") draw = picture::as_svg;
  write_output(options.output.path, draw(instruction));
  return Exit::done;
}

}  // namespace

Command layout_command() {
  return make_command<LayoutArguments>(
      {"layout", "Shows which lane holds which element", "--spec mma.json -o lanes.svg"}, declare,
      execute);
}

}  // namespace mmagen::cli
