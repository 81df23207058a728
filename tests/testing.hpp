// What the tests share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "catch.hpp"
#include "plan/resolve.hpp"
#include "support/system/files.hpp"
#include "support/system/process.hpp"
#include "toolchain/report.hpp"

namespace mmagen::testing {

/// A file of the repository.
std::string source_path(const std::string& relative);
std::string source_text(const std::string& relative);

std::string program_path();
/// The C++ compiler that built the tests.
std::string host_compiler();
/// Runs the built program with `input` on its standard input.
Finished mmagen(std::vector<std::string> arguments, const std::string& input = "");
/// Runs a bash script in `folder`, with the program in $0.
Finished shell(const ScratchFolder& folder, const std::string& script);
/// Compiles C++17 with the compiler that built the tests, warnings as errors, runs it, and returns
/// what it printed.
std::string run_on_host(const std::string& source);

/// Every spec of a JSON text on each of its targets.
std::vector<Resolution> resolve_all(const std::string& json);
Resolution resolve_one(const std::string& json);

/// A JSON text's one spec, as mmagen writes it. Throws if it cannot be read.
std::string as_read(const std::string& json);
/// The source that a JSON text gives.
std::string source_of(const std::string& json);

/// The status that `action` fails with, and its message.
std::pair<Exit, std::string> failure_of(const std::function<void()>& action);
bool has(std::string_view text, std::string_view part);

/// False if `find` fails to find a tool. The test then counts as skipped, unless
/// MMAGEN_REQUIRE_TOOLS is set, in which case it fails.
bool have_tool(const std::function<void()>& find);
/// Whether the tools for both routes to a binary are there.
bool can_compile_for(const Target& target, Version ptx = {});

/// No kernel spills, has a stack frame or serialises its wgmma.
void check_none_is_slow(const std::vector<KernelReport>& reports);

}  // namespace mmagen::testing
