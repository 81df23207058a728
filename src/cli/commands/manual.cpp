#include "cli/commands/commands.hpp"
#include "cli/shared_options.hpp"
#include "cli/usage.hpp"
#include "support/system/files.hpp"

namespace mmagen::cli {
namespace {

struct ManualArguments {
  OutputOptions output;
};

void declare(Flags& flags, ManualArguments& options) {
  options.output.add_format(flags, {"man", "bash", "zsh", "fish"});
  options.output.add_output(flags);
}

Exit execute(const ManualArguments& options) {
  static const std::map<std::string, std::string (*)(const Usage&)> writers{
      {"man", man_page},
      {"bash", bash_completions},
      {"zsh", zsh_completions},
      {"fish", fish_completions}};
  const auto write = writers.at(options.output.format());
  write_output(options.output.path, write(usage_of_program()));
  return Exit::done;
}

}  // namespace

Command manual_command() {
  return make_command<ManualArguments>(
      {"manual", "Prints the man page, or a shell's completions", "-o mmagen.bash"}, declare,
      execute);
}

}  // namespace mmagen::cli
