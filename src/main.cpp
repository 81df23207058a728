#include <filesystem>
#include <new>

#include "cli/messages.hpp"
#include "cli/options.hpp"
#include "cli/replies.hpp"

namespace mmagen::cli {
namespace {

void protect_the_spec(const Options& options) {
  for (const std::string& written : {options.output, options.depfile, options.junit}) {
    std::error_code missing;
    if (written != "-" && std::filesystem::equivalent(written, options.spec, missing)) {
      fail(Exit::usage, "{} is the spec, and would be overwritten", written);
    }
  }
}

Exit report(const Options& options, const Error& error) {
  if (options.format == "json") {
    std::fputs(failure_reply(error).c_str(), stdout);
  } else {
    say(formatted("{}{}", error.status() == Exit::bug ? "this is a bug in mmagen: " : "",
                  error.what()));
  }
  return error.status();
}

Exit run(int argc, const char* const* argv) {
  Options options;
  try {
    options = parse_command_line(argc, argv);
    protect_the_spec(options);
    return options.command == nullptr ? Exit::done : options.command(options);
  } catch (const Error& error) {
    return report(options, error);
  } catch (const std::bad_alloc&) {
    return report(options, {Exit::environment, "out of memory"});
  } catch (const std::exception& error) {
    return report(options, {Exit::bug, error.what()});
  }
}

}  // namespace
}  // namespace mmagen::cli

int main(int argc, char** argv) { return static_cast<int>(mmagen::cli::run(argc, argv)); }
