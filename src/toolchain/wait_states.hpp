// On gfx950 software must wait between an MFMA and a use of its result, and LLVM 22 waits too
// little in two ways. It looks back over only 19 wait states where 20 may be needed (llvm-project
// 222040), and it gives gfx9-4-generic the shorter waits of gfx942.
#pragma once

#include <string>
#include <string_view>

namespace mmagen {

/// Assembly that gfx950 may run, with an `s_nop` before each use that comes too soon on any path.
std::string with_missing_wait_states(std::string_view assembly);

}  // namespace mmagen
