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

TEST_CASE("each folder includes only the layers below it") {
  const Layers layers = declared_layers();
  int includes = 0;
  for (const auto& [folder, allowed] : layers) {
    for (const auto& file :
         std::filesystem::recursive_directory_iterator(source_path("src/" + folder))) {
      if (!file.is_regular_file()) continue;
      for (const std::string& line :
           split(source_text(std::filesystem::relative(file, source_path("")).string()), "\n")) {
        INFO(file.path() << ": " << line);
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

}  // namespace
}  // namespace mmagen::testing
