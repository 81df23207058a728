#include <nlohmann/json.hpp>

#include "cli/commands/commands.hpp"
#include "cli/replies.hpp"
#include "cli/shared_options.hpp"
#include "spec/schema.hpp"
#include "support/system/files.hpp"

namespace mmagen::cli {
namespace {

struct SchemaArguments {
  OutputOptions output;
};

void declare(Flags& flags, SchemaArguments& options) { options.output.add_output(flags); }

Exit execute(const SchemaArguments& options) {
  write_output(options.output.path, json_text(spec_schema()));
  return Exit::done;
}

}  // namespace

Command schema_command() {
  return make_command<SchemaArguments>(
      {"schema", "Prints the JSON Schema of a spec, for editors", "-o spec.schema.json"}, declare,
      execute);
}

}  // namespace mmagen::cli
