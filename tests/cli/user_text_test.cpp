// A user's text stays text, in code, pages, depfiles and commands.
#include <filesystem>

#include "testing.hpp"

namespace mmagen::testing {
namespace {

/// A script's first lines. Whatever takes $odd for code makes a file in $top.
constexpr std::string_view with_an_odd_name = R"sh(
  export top=$PWD
  odd='-@x, %s "$(cd $top && touch ran)" `cd $top && touch ran` '\''<y>&#*'
)sh";

TEST_CASE("neither a description nor a file's name reaches an output") {
  const ScratchFolder folder;
  const std::string spec = source_text("specs/mma_f16.json");
  std::ignore = folder.write("plain.json", spec);
  std::ignore = folder.write(
      "odd.json", formatted(R"({{"$schema":"*/\n#error </svg>]]>\\",{})", spec.substr(1)));
  const Finished run = shell(folder, formatted(R"({}
    sed 's/"$schema"/"description"/' odd.json >"./$odd"$'\n.json'
    for command in '--emit cuda' '--emit llvm' '--emit mlir' '--emit ptx' 'layout --format svg' \
        'matrix --on sim --no-compile -o /dev/null --junit /dev/stdout'; do
      "$0" $command --target sm_80 --spec plain.json >expected
      for spec in odd.json "./$odd"$'\n.json'; do
        "$0" $command --target sm_80 --spec "$spec" | cmp - expected
      done
    done)",
                                               with_an_odd_name));
  INFO(run.output << run.errors);
  CHECK(run.status == 0);
}

TEST_CASE("tools work from and in folders of any name") {
  if (!can_compile_for(*find_target("sm_80")) || !can_compile_for(*find_target("gfx942"))) return;
  const ScratchFolder folder;
  std::ignore = folder.write("x.json", source_text("specs/mma_f16.json"));
  std::ignore = folder.write("amd.json", source_text("specs/mfma_f16.json"));
  const Finished run = shell(folder, formatted(R"sh({}
    mkdir "./$odd" "./$odd tools"
    ln -s "$(PATH=$PATH:/usr/local/cuda/bin command -v ptxas)" "./$odd tools"
    for command in 'x.json --target sm_80 --emit '{{cubin,fatbin,'cubin --via source'}} \
        'amd.json --target gfx942 --emit hsaco --via source'; do
      "$0" --spec $command -o expected
      TMPDIR=$odd "$0" --spec $command -o "./$odd/out"
      cmp expected "./$odd/out"
    done
    MMAGEN_TOOL_PATH="$odd tools" "$0" --spec x.json --target sm_80 -o x.cubin
    ls -A "./$odd")sh",
                                               with_an_odd_name));
  INFO(run.errors);
  CHECK(run.output == "out\n");
  CHECK_FALSE(std::filesystem::exists(folder.path("ran")));
}

TEST_CASE("a depfile names a path as Make reads it, or refuses it") {
  const ScratchFolder folder;
  std::ignore = folder.write("x.json", source_text("specs/mma_f16.json"));
  std::ignore = folder.write("Makefile", "%.cuh:\n\ttrue\n-include x.d\n");
  const Finished run = shell(folder, R"(
    for name in '$(shell touch ran)' 'a: b#c' '50%' 'x (1)' 'x; touch ran' 'X!=touch ran' 'a|b' \
        'a\ b' $'x\n\ttouch ran'; do
      cp x.json "$name.json"; rm -f x.d
      "$0" --spec "$name.json" -o "$name.cuh" --depfile x.d || { echo -n "$? "; continue; }
      make -sq "$name.cuh" && touch -d tomorrow "$name.json"
      make -sq "$name.cuh" || echo -n "stale$? "
    done)");
  INFO(run.errors);
  CHECK(run.output == "stale1 stale1 stale1 stale1 2 2 2 2 2 ");
  CHECK_FALSE(std::filesystem::exists(folder.path("ran")));
}

TEST_CASE("a tool's words in JUnit, and saved results in a chart, are escaped") {
  const ScratchFolder folder;
  std::ignore = folder.write("x.json", source_text("specs/mma_f16.json"));
  std::ignore = folder.write("ptxas",
                             "#!/bin/sh\n[ $1 = --version ] && exec echo release 13.0\n"
                             "printf '\"/><script>&\\1\\377'; exit 1\n");
  std::ignore = folder.write("saved.json", R"([{"name":"<script>&","gpu":"<script>\u0001",
    "geometric_mean":1,"rows":[]}])");
  const Finished run = shell(folder, R"(chmod +x ptxas
    "$0" bench --from saved.json -o chart.svg
    MMAGEN_TOOL_PATH=. "$0" matrix --spec x.json --junit junit.xml)");
  CHECK(run.status != 0);
  CHECK(has(folder.read("junit.xml"), "&quot;/&gt;&lt;script&gt;&amp;??"));
  CHECK(has(folder.read("chart.svg"), "&lt;script&gt;&amp;"));
  CHECK_FALSE(has(folder.read("chart.svg"), "<script"));
}

}  // namespace
}  // namespace mmagen::testing
