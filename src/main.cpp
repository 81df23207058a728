#include <filesystem>
#include <new>
#include <set>
#include <span>
#include <system_error>

#include "cli/command_line.hpp"
#include "cli/messages.hpp"
#include "cli/replies.hpp"
#include "support/system/files.hpp"

namespace mmagen::cli {
namespace {

/// Now, and not after an hour of work.
void check_outputs(const Flags& flags) {
  std::set<std::string> files;
  for (const auto& [flag, path] : flags.files(Flag::File::output)) {
    require_writable(path);
    if (!is_stream(path) && !files.insert(real_path(path)).second)
      fail(Exit::usage, "two outputs name the same file, {}", path);
  }
}

void protect_inputs(const Flags& flags) {
  for (const NamedFile& input : flags.files(Flag::File::input)) {
    const std::string read = input.path == "-" ? "/dev/stdin" : input.path;
    for (const auto& [flag, written] : flags.files(Flag::File::output)) {
      std::error_code missing;
      if (written != "-" && std::filesystem::is_regular_file(written, missing) &&
          std::filesystem::equivalent(written, read, missing)) {
        fail(Exit::usage, "{} is {}, and would be overwritten", written,
             input.flag == "--spec" ? "the spec" : "the input of " + input.flag);
      }
    }
  }
}

/// From the words themselves, since a wrong command line is never parsed.
bool wants_json(std::span<const char* const> words) {
  const std::string line = formatted(" {} ", join(texts(words), " "));
  return find_match(line, " --format[ =]json ").has_value();
}

Exit report(bool as_json, const Error& error) {
  if (!as_json || std::fputs(failure_reply(error).c_str(), stdout) < 0 ||
      std::fflush(stdout) != 0) {
    say(formatted("{}{}", error.status() == Exit::bug ? "this is a bug in mmagen: " : "",
                  error.what()));
  }
  return error.status();
}

Exit run(int argc, const char* const* argv) {
  const bool as_json = wants_json({argv, static_cast<std::size_t>(argc)});
  try {
    clean_up_on_signals();
    const std::optional<Command> command = parse_command_line(argc, argv);
    if (!command) return Exit::done;
    protect_inputs(command->flags);
    check_outputs(command->flags);
    return command->run();
  } catch (const Error& error) {
    return report(as_json, error);
  } catch (const std::bad_alloc&) {
    return report(as_json,
                  {Exit::environment, "out of memory; try fewer specs, smaller matrices or -j 1"});
  } catch (const std::system_error& error) {
    return report(as_json,
                  {Exit::environment,
                   formatted("{}; check the limits in ulimit -a, or try -j 1", error.what())});
  } catch (const std::exception& error) {
    return report(as_json, {Exit::bug, error.what()});
  }
}

}  // namespace
}  // namespace mmagen::cli

int main(int argc, char** argv) { return static_cast<int>(mmagen::cli::run(argc, argv)); }
