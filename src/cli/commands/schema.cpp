#include <nlohmann/json.hpp>

#include "cli/options.hpp"
#include "cli/replies.hpp"
#include "spec/schema.hpp"
#include "support/system/files.hpp"

namespace mmagen::cli {

Exit schema_command(const Options& options) {
  write_output(options.output, json_text(spec_schema()));
  return Exit::done;
}

}  // namespace mmagen::cli
