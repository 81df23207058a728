#include <filesystem>

#include "cli/commands/commands.hpp"
#include "cli/inputs.hpp"
#include "cli/messages.hpp"
#include "generate/artifact.hpp"
#include "support/system/files.hpp"

namespace mmagen::cli {
namespace {

struct GenerateArguments {
  SpecOptions specs;
  std::string emit;
  BuildOptions build;
  OutputOptions output;
  std::string depfile;
  bool werror = false;
};

void declare(Flags& flags, GenerateArguments& options) {
  options.specs.add_to(flags);
  flags
      .add("--emit", &options.emit, "KIND",
           "What to write; by default, what the extension of -o says, or source")
      .one_of(texts(all_values<ArtifactKind>()));
  options.build.add_via(flags);
  options.output.add_output(flags);
  flags
      .add("--depfile", &options.depfile, "FILE",
           "Also writes a Make rule that says what the output depends on")
      .writes();
  flags.add_switch(
      "--werror", options.werror,
      "Fails and writes nothing if there is a warning, as of spills or serialised wgmma");
  options.build.add_jobs(flags);
}

ArtifactKind kind_of(const GenerateArguments& options) {
  if (const auto kind = value_named<ArtifactKind>(options.emit)) return *kind;
  if (const auto kind = kind_for_file(options.output.path)) return *kind;
  if (!std::filesystem::path(options.output.path).has_extension()) return ArtifactKind::cuda;
  fail(Exit::usage, "the extension of {} does not say what to write; add --emit",
       options.output.path);
}

/// Refuses what Make would take for a recipe, an assignment or a member of an archive, since no
/// escape for those suits Ninja too.
std::string make_path(const std::string& path) {
  if (const auto found = find_match(path, R"([[:cntrl:];=|\]|[)&]$|^~)")) {
    fail(Exit::usage, "a depfile cannot name {}, for its '{}'; rename it, or leave out --depfile",
         excerpt(path, 200), excerpt(found->front()));
  }
  std::string escaped = replace_all(path, "$", "$$");
  for (const std::string special : {" ", "#", ":"})
    escaped = replace_all(escaped, special, formatted("\\{}", special));
  return escaped;
}

/// A bare % would make the rule a pattern.
std::string make_target(const std::string& path) {
  return replace_all(make_path(path), "%", "\\%");
}

/// The output depends on its spec and on this program. The program has an empty rule of its own, so
/// that Make goes on when it has moved.
std::string make_rule(const GenerateArguments& options) {
  if (options.output.path == "-") fail(Exit::usage, "--depfile needs -o");
  const std::string program = real_path("/proc/self/exe");
  return formatted("{}: {}{}\n{}:\n", make_target(options.output.path),
                   options.specs.file == "-" ? "" : make_path(options.specs.file) + " ",
                   make_path(program), make_target(program));
}

Exit execute(const GenerateArguments& options) {
  const ArtifactKind kind = kind_of(options);
  if (!options.build.via.empty() && !is_compiled(kind))
    fail(Exit::usage, "--via does not apply to --emit {}, which compiles nothing", kind);
  const std::string rule = options.depfile.empty() ? "" : make_rule(options);
  const Artifact artifact = generate(resolved_inputs(options.specs, Stubs::allowed), kind,
                                     options.build.route(), options.build.jobs);
  for (const KernelReport& report : artifact.reports)
    (report.is_slow() ? warn : say)(to_text(report));
  if (options.werror && warning_count() > 0)
    fail(Exit::refused, "--werror makes each warning an error, so nothing was written");
  if (!rule.empty())
    write_output(options.depfile, rule);  // First, so that its failure leaves the output alone.
  write_output(options.output.path, artifact.content);
  return Exit::done;
}

}  // namespace

Command generate_command() {
  return make_command<GenerateArguments>(
      {.summary = "Generates GPU matrix instructions and GEMMs from JSON specs.\n"
                  "Without a subcommand, it writes a spec's source or compiled code."},
      declare, execute);
}

}  // namespace mmagen::cli
