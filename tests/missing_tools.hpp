// A test leaves out just the rows whose tool is missing, and is skipped only if it checks nothing.
#pragma once

namespace mmagen::testing {

/// Whether `have_tool` has been true so far in the running test.
bool had_every_tool();

}  // namespace mmagen::testing
