#include "cli/options.hpp"
#include "cli/usage.hpp"
#include "support/system/files.hpp"

namespace mmagen::cli {

Exit manual_command(const Options& options) {
  static const std::map<std::string, std::string (*)(const Usage&)> writers{
      {"man", man_page},
      {"bash", bash_completions},
      {"zsh", zsh_completions},
      {"fish", fish_completions}};
  const auto write = writers.at(options.output_format);
  write_output(options.output, write(usage_of_program()));
  return Exit::done;
}

}  // namespace mmagen::cli
