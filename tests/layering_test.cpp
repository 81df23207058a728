// Static libraries link whatever they include, so only a test can hold folders to their layers.
#include <filesystem>
#include <map>

#include "testing.hpp"

namespace mmagen::testing {
namespace {

using Layers = std::map<std::string, std::vector<std::string>>;

/// For each folder, itself and all that it uses, directly or not.
Layers declared_layers() {
  Layers layers;
  for (const std::string& line : split(source_text("src/CMakeLists.txt"), "\n")) {
    if (!line.starts_with("mmagen_component(")) continue;
    const std::vector<std::string> words = split(line, "() ");
    std::vector<std::string> allowed{words.at(1)};
    for (const std::string& word : words) {
      if (layers.contains(word))
        allowed.insert(allowed.end(), layers[word].begin(), layers[word].end());
    }
    layers[words.at(1)] = allowed;
  }
  return layers;
}

/// As paths from src/, like those of #include lines.
std::vector<std::string> files_under(const std::string& folder) {
  std::vector<std::string> files;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(source_path("src/" + folder))) {
    if (entry.is_regular_file())
      files.push_back(std::filesystem::relative(entry, source_path("src")).string());
  }
  return files;
}

/// Adds the project's headers that `file` includes, directly or not, each with a file that does.
void add_includes(const std::string& file, std::map<std::string, std::string>& includers) {
  for (const std::string& line : split(source_text("src/" + file), "\n")) {
    if (!line.starts_with("#include \"")) continue;
    const std::string header = split(line, "\"").at(1);
    if (includers.emplace(header, file).second) add_includes(header, includers);
  }
}

void check_independence(const std::string& folder, const std::vector<std::string>& forbidden) {
  std::map<std::string, std::string> includers;
  for (const std::string& file : files_under(folder)) add_includes(file, includers);
  CHECK(!includers.empty());
  for (const auto& [header, includer] : includers) {
    INFO(folder << " depends on " << header << ", through " << includer);
    for (const std::string& other : forbidden) CHECK(!header.starts_with(other + "/"));
  }
}

TEST_CASE("each folder includes only the layers below it") {
  const Layers layers = declared_layers();
  int includes = 0;
  for (const auto& [folder, allowed] : layers) {
    for (const std::string& file : files_under(folder)) {
      for (const std::string& line : split(source_text("src/" + file), "\n")) {
        INFO(file << ": " << line);
        if (line.starts_with("#include <llvm"))
          CHECK(is_one_of<std::string>(folder, {"support", "emit/llvm", "toolchain"}));
        if (!line.starts_with("#include \"")) continue;
        CHECK(std::ranges::any_of(allowed, [&](const std::string& each) {
          return line.starts_with("#include \"" + each + "/");
        }));
        ++includes;
      }
    }
  }
  CHECK(includes > 100);
}

TEST_CASE("each folder has at most 25 files") {
  std::map<std::string, int> counts;
  for (const std::string& file : files_under(""))
    ++counts[std::filesystem::path(file).parent_path().string()];
  CHECK(counts.size() > 20);
  for (const auto& [folder, count] : counts) {
    INFO("src/" << folder);
    CHECK(count <= 25);
  }
}

TEST_CASE("each folder of parts is independent of the gemm that composes them") {
  for (const std::string folder : {"parts", "smem", "pack"})
    check_independence("plan/" + folder, {"plan/gemm"});
  for (const std::string folder : {"pipeline", "load", "mainloop", "epilogue", "pack", "headers"})
    check_independence("kernels/" + folder, {"plan/gemm", "kernels/gemm"});
}

}  // namespace
}  // namespace mmagen::testing
