// On gfx950 the result of a 16-pass MFMA needs 20 wait states before its use. LLVM 22 looks back
// over only 19, so it adds none where exactly 19 lie between (llvm-project 222040).
#pragma once

#include <string>
#include <string_view>

namespace mmagen {

/// gfx950's assembly, with an `s_nop` before each use that comes too soon on any path.
std::string with_missing_wait_states(std::string_view assembly);

}  // namespace mmagen
