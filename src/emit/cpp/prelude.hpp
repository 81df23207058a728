#pragma once

#include <string>
#include <string_view>

namespace mmagen::cpp {

/// The parts of templates/prelude.inc that `code` needs. Each has its own guard, so that files with
/// different parts can be included together. Only a header needs its integers to be
/// declared `for_rtc`, since NVRTC and hipRTC cannot compile a launcher.
std::string prelude_for(std::string_view code, bool for_rtc);

}  // namespace mmagen::cpp
