// One line of a card's timings: a kernel, a shape, and how long a launch took.
#pragma once

#include <sstream>

#include "harness/data/gemm_shape.hpp"
#include "spec/read.hpp"
#include "support/system/files.hpp"

namespace mmagen {

struct Timing {
  static constexpr std::string_view heading =
      "spec m n k tile_m tile_n tile_k stages split_k cluster side_by_side transposed ns peer_ns";

  std::string spec;
  GemmShape shape;
  Tuning tuning;
  std::int64_t nanoseconds = 0;
  std::int64_t peer_nanoseconds =
      0;  ///< Of the vendor's best kernel, in the same race; 0 if it has none.
};

inline std::string to_text(const Timing& timing) {
  const Tuning& tuning = timing.tuning;
  return formatted("{} {} {} {} {} {} {} {} {:d} {:d} {} {}", timing.spec, timing.shape.m,
                   timing.shape.n, timing.shape.k, join(texts(present(tuning.tile)), " "),
                   present(tuning.stages), tuning.split_k.value_or(1), tuning.cluster.value_or(1),
                   tuning.side_by_side.value_or(false), tuning.transposed.value_or(false),
                   timing.nanoseconds, timing.peer_nanoseconds);
}

inline Timing read_timing(const std::string& line) {
  Timing timing;
  Tuning& tuning = timing.tuning;
  auto& [m, n, k] = tuning.tile.emplace();
  std::istringstream words(line);
  words >> timing.spec >> timing.shape.m >> timing.shape.n >> timing.shape.k >> m >> n >> k >>
      tuning.stages.emplace() >> tuning.split_k.emplace() >> tuning.cluster.emplace() >>
      tuning.side_by_side.emplace() >> tuning.transposed.emplace() >> timing.nanoseconds >>
      timing.peer_nanoseconds;
  if (!words) fail(Exit::usage, "not a timing: {}", line);
  return timing;
}

inline std::vector<Spec> read_timed_specs(const std::string& path, const Target& target) {
  std::vector<Spec> specs;
  for (const auto& read : read_specs(read_input(path, max_spec_file_bytes), {&target})) {
    if (const auto* unreadable = std::get_if<UnreadableSpec>(&read)) throw Refused(unreadable->why);
    specs.push_back(std::get<Spec>(read));
  }
  return specs;
}

}  // namespace mmagen
