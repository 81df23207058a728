#include "cli/shared_options.hpp"

namespace mmagen::cli {

void OutputOptions::add_output(Flags& flags) {
  flags.add("-o,--output", &path, "FILE", "Where the result goes; by default, standard output")
      .not_empty()
      .writes();
}

void OutputOptions::add_format(Flags& flags, std::vector<std::string> choices) {
  formats = std::move(choices);
  flags
      .add("--format", &typed_format, "FORMAT",
           "By default, what the extension of -o says, or " + formats.front())
      .one_of(formats);
}

std::string OutputOptions::format() const {
  if (!typed_format.empty()) return typed_format;
  const auto named = std::ranges::find_if(formats, [&](const std::string& each) {
    return lower_case(path).ends_with(each == "markdown" ? ".md" : "." + each);
  });
  return named == formats.end() ? formats.front() : *named;
}

void SpecOptions::add_to(Flags& flags) {
  flags
      .add("--spec", &file, "FILE",
           "A JSON file with one spec or an array of them; - is standard input")
      .reads();
  flags.add("--target", &targets, "TARGET",
            "Replaces the specs' targets: sm_90a, H100, gfx942, native, or a list");
  flags.add("--name", &name, "NAME", "Takes one spec of an array");
}

void BuildOptions::add_via(Flags& flags) {
  flags
      .add("--via", &via, "ROUTE",
           "Compile with the linked LLVM (the default), or the source with nvcc or clang")
      .one_of(texts(all_values<Route>()));
}

void BuildOptions::add_jobs(Flags& flags) {
  flags.add("-j,--jobs", &jobs, "N", "Threads to use; by default, one for each core")
      .between(1, 1024);
}

void DeviceOptions::add_on(Flags& flags, const std::string& help) {
  flags.add("--on", &name, "DEVICE", help).one_of(texts(all_values<On>()));
  flags.add("--seed", &seed, "N", "Decides the order in which the simulator runs blocks and warps");
}

void DeviceOptions::add_multiprocessors(Flags& flags, std::string_view by_default) {
  flags
      .add("--multiprocessors", &multiprocessors, "N",
           formatted("How many the simulated GPU has; by default, {}", by_default))
      .between(2, 1024);
}

void DeviceOptions::check(const GivenFlags& given) const {
  for (const auto& [flag, device] : {std::pair{"--via", On::gpu},
                                     {"--seed", On::sim},
                                     {"--jobs", On::sim},
                                     {"--multiprocessors", On::sim}}) {
    if (contains(given, std::string(flag)) && on() != device)
      fail(Exit::usage, "{} applies only with --on {}", flag, device);
  }
}

}  // namespace mmagen::cli
