#include <filesystem>
#include <new>
#include <set>
#include <system_error>

#include "cli/messages.hpp"
#include "cli/options.hpp"
#include "cli/replies.hpp"
#include "support/system/files.hpp"

namespace mmagen::cli {
namespace {

std::vector<std::string> outputs_of(const Options& options) {
  std::vector outputs{options.output, options.depfile, options.junit, options.log};
  std::erase(outputs, "");
  return outputs;
}

/// Now, and not after an hour of work.
void check_outputs(const Options& options) {
  std::set<std::string> files;
  for (const std::string& path : outputs_of(options)) {
    require_writable(path);
    if (!is_stream(path) && !files.insert(real_path(path)).second)
      fail(Exit::usage, "two outputs name the same file, {}", path);
  }
}

void protect_inputs(const Options& options) {
  const auto protect = [&](const std::string& input, std::string_view what) {
    for (const std::string& written : outputs_of(options)) {
      std::error_code missing;
      const std::string read = input == "-" ? "/dev/stdin" : input;
      if (written != "-" && std::filesystem::is_regular_file(written, missing) &&
          std::filesystem::equivalent(written, read, missing))
        fail(Exit::usage, "{} is {}, and would be overwritten", written, what);
    }
  };
  protect(options.spec, "the spec");
  protect(options.from, "the input of --from");
  for (const auto& [flag, path] : options.run_files())
    protect(path, formatted("the input of {}", flag));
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
    const Options options = parse_command_line(argc, argv);
    protect_inputs(options);
    check_outputs(options);
    return options.command == nullptr ? Exit::done : options.command(options);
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
