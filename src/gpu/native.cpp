#include "gpu/native.hpp"

#include <filesystem>
#include <fstream>
#include <set>

#include "gpu/cuda/cuda_driver.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

std::vector<const Target*> nvidia_targets() {
  std::vector<const Target*> targets;
  for (int ordinal = 0, count = cuda::count_gpus(); ordinal < count; ++ordinal) {
    if (const Target* target = cuda::open(ordinal)->target()) add_once(targets, target);
  }
  return targets;
}

}  // namespace

std::vector<const Target*> amd_targets_in(const std::string& folder) {
  std::set<std::string> names;
  std::error_code missing;
  for (const auto& node : std::filesystem::directory_iterator(folder, missing)) {
    std::ifstream properties(node.path() / "properties");
    std::string key;
    // Two decimal digits each for the minor version and the step: 90010 is gfx90a.
    for (std::uint64_t value = 0; properties >> key >> value;) {
      if (key == "gfx_target_version")
        names.insert(formatted("gfx{}{:x}{:x}", value / 10000, value / 100 % 100, value % 100));
    }
  }
  std::vector<const Target*> targets;
  for (const std::string& name : names) {
    if (const Target* target = find_target(name)) targets.push_back(target);
  }
  return targets;
}

std::vector<const Target*> native_targets() {
  std::vector<const Target*> targets;
  std::string of_nvidia;
  try {
    targets = nvidia_targets();
  } catch (const Error& error) {
    of_nvidia = formatted(" ({})", error.what());
  }
  for (const Target* target : amd_targets_in("/sys/class/kfd/kfd/topology/nodes"))
    targets.push_back(target);
  if (!targets.empty()) return targets;
  fail(Exit::environment,
       "the target native finds no GPU with matrix instructions here{}; name one, such as sm_90a "
       "or gfx942",
       of_nvidia);
}

}  // namespace mmagen
