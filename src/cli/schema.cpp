#include "spec/schema.hpp"

#include <nlohmann/json.hpp>

#include "cli/options.hpp"
#include "cli/replies.hpp"
#include "support/files.hpp"

namespace mmagen::cli {

Exit schema_command(const Options& options) {
  write_output(options.output, json_text(spec_schema()));
  return Exit::done;
}

}  // namespace mmagen::cli
