#include <filesystem>

#include "cli/inputs.hpp"
#include "cli/messages.hpp"
#include "support/system/files.hpp"

namespace mmagen::cli {
namespace {

ArtifactKind kind_of(const Options& options) {
  if (const auto kind = value_named<ArtifactKind>(options.emit)) return *kind;
  if (const auto kind = kind_for_file(options.output)) return *kind;
  if (!std::filesystem::path(options.output).has_extension()) return ArtifactKind::cuda;
  fail(Exit::usage, "the extension of {} does not say what to write; add --emit", options.output);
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
std::string make_rule(const Options& options) {
  if (options.output == "-") fail(Exit::usage, "--depfile needs -o");
  const std::string program = real_path("/proc/self/exe");
  return formatted("{}: {}{}\n{}:\n", make_target(options.output),
                   options.spec == "-" ? "" : make_path(options.spec) + " ", make_path(program),
                   make_target(program));
}

}  // namespace

Exit generate_command(const Options& options) {
  const ArtifactKind kind = kind_of(options);
  if (!options.via.empty() && !is_compiled(kind))
    fail(Exit::usage, "--via does not apply to --emit {}, which compiles nothing", kind);
  const std::string rule = options.depfile.empty() ? "" : make_rule(options);
  const Artifact artifact =
      generate(resolved_inputs(options, Stubs::allowed), kind, options.route(), options.jobs);
  for (const KernelReport& report : artifact.reports)
    (report.is_slow() ? warn : say)(to_text(report));
  if (options.werror && warning_count() > 0)
    fail(Exit::refused, "--werror makes each warning an error, so nothing was written");
  if (!rule.empty())
    write_output(options.depfile, rule);  // First, so that its failure leaves the output alone.
  write_output(options.output, artifact.content);
  return Exit::done;
}

}  // namespace mmagen::cli
