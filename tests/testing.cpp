// For the listener, under Catch2 version 2.
#define CATCH_CONFIG_EXTERNAL_INTERFACES
#include "testing.hpp"

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
using ListenerBase = Catch::EventListenerBase;
#else
using ListenerBase = Catch::TestEventListenerBase;
#endif

#include <iostream>
#include <nlohmann/json.hpp>

#include "generate/artifact.hpp"
#include "missing_tools.hpp"
#include "spec/read.hpp"
#include "spec/write.hpp"
#include "support/system/files.hpp"
#include "toolchain/tools.hpp"

namespace mmagen::testing {
namespace {

std::vector<std::string> missing_tools;  // Of the running test.

/// A test that lacked a tool is skipped only if it could check nothing. CTest looks for the words.
struct SkipListener : ListenerBase {
  using ListenerBase::ListenerBase;

  void testCaseEnded(const Catch::TestCaseStats& stats) override {
    const bool checked_nothing = stats.totals.assertions.total() == 0;
    for (const std::string& message : std::exchange(missing_tools, {})) {
      std::cout << (checked_nothing ? "skipped" : "some rows are left out,")
                << " for want of a tool: " << message << '\n';
    }
  }
};
CATCH_REGISTER_LISTENER(SkipListener)

}  // namespace

std::string source_path(const std::string& relative) { return MMAGEN_SOURCE_DIR "/" + relative; }

std::string source_text(const std::string& relative) {
  return read_input(source_path(relative), max_spec_file_bytes);
}

std::string program_path() { return MMAGEN_PROGRAM; }

std::string host_compiler() { return MMAGEN_HOST_COMPILER; }

Finished mmagen(std::vector<std::string> arguments, const std::string& input) {
  arguments.insert(arguments.begin(), program_path());
  return run_program(arguments, input);
}

Finished shell(const ScratchFolder& folder, const std::string& script) {
  return run_program({"/usr/bin/env", "bash", "-ec", formatted("cd \"$1\"; {}", script),
                      program_path(), folder.path("")});
}

std::string run_on_host(const std::string& source) {
  const ScratchFolder folder;
  run_tool({host_compiler(), "-std=c++17", "-Wall", "-Wextra", "-Werror",
            folder.write("main.cpp", source), "-o", folder.path("main")});
  return run_tool({folder.path("main")});
}

std::vector<Resolution> resolve_all(const std::string& json) {
  std::vector<Resolution> resolutions;
  for (const auto& each : read_specs(json)) {
    if (const auto* unreadable = std::get_if<UnreadableSpec>(&each)) throw Refused(unreadable->why);
    const Spec& spec = std::get<Spec>(each);
    for (const Target* target : spec.targets) resolutions.push_back(resolve(spec, *target));
  }
  return resolutions;
}

Resolution resolve_one(const std::string& json) {
  const std::vector<Resolution> resolutions = resolve_all(json);
  REQUIRE(resolutions.size() == 1);
  return resolutions.front();
}

std::string as_read(const std::string& json) {
  const auto specs = read_specs(json);
  if (const auto* unreadable = std::get_if<UnreadableSpec>(&specs.back()))
    throw Refused(unreadable->why);
  return to_json(std::get<Spec>(specs.front())).dump();
}

std::string source_of(const std::string& json) {
  return generate(resolve_all(json), ArtifactKind::cuda, Route::llvm, 1).content;
}

std::pair<Exit, std::string> failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return {error.status(), error.what()};
  }
  return {Exit::done, ""};
}

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool have_tool(const std::function<void()>& find) {
  const auto [status, message] = failure_of(find);
  if (status == Exit::done) return true;
  if (!environment_variable("MMAGEN_REQUIRE_TOOLS").empty()) FAIL(message);
  add_once(missing_tools, message);
  return false;
}

bool had_every_tool() { return missing_tools.empty(); }

bool can_compile_for(const Target& target, Version ptx) {
  return have_tool([&] { require_tools(target, ptx, {.route = Route::source}); });
}

void check_none_is_slow(const std::vector<KernelReport>& reports) {
  for (const KernelReport& report : reports) {
    INFO(to_text(report));
    CHECK_FALSE(report.is_slow());
  }
}

}  // namespace mmagen::testing
