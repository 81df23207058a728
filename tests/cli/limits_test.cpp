// Input past a stated limit is refused within a gigabyte, and input up to it is not.
#include <filesystem>
#include <numeric>

#include "harness/data/npy.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

#ifdef MMAGEN_SANITIZE  // AddressSanitizer reserves terabytes.
constexpr std::string_view cap = "export ASAN_OPTIONS=$ASAN_OPTIONS:hard_rss_limit_mb=2000";
#else
constexpr std::string_view cap = "ulimit -v 1000000";
#endif

void check_refused(const ScratchFolder& folder, std::string_view script, std::string_view words) {
  const Finished run = shell(folder, formatted("{}; {}", cap, script));
  INFO(script << "\n" << excerpt(run.errors, 500));
  CHECK(run.status == 1);
  CHECK(has(run.errors, words));
  CHECK(run.errors.size() < 1000);
}

std::string array_of(std::size_t count, const std::string& item) {
  std::string text = "[";
  for (std::size_t i = 0; i < count; ++i)
    text += formatted("{}{}", i == 0 ? "" : ",", replace_all(item, "#", std::to_string(i)));
  return text + "]";
}

constexpr const char* spec = R"({"name":"s#","target":80,"shape":[16,8,16],"dtypes":{"a":"f16"}})";

TEST_CASE("a spec file past a limit is refused") {
  const ScratchFolder folder;
  const std::vector<std::pair<std::string, std::string>> cases{
      {std::string(17 << 20, ' '), "over the limit of 16 MiB"},
      {std::string(8 << 20, '['), "nested more than 16 deep"},
      {array_of(1 << 20, "{}"), "over the limit of 50000 specs"},
      {array_of(12'501, replace_all(spec, "80", "[80,86,89,90]")), "once for every target"},
      {replace_all(spec, "80", array_of(1 << 20, "80")), "over the limit of 1000 values"},
      {replace_all(spec, "f16", std::string(15 << 20, 'x')), "dtypes.a: over the limit of 4096"},
      {replace_all(spec, "name", std::string(15 << 20, 'x')), "unknown key"},
      {replace_all(spec, ",8,", ",1073741825,"), "from 1 to 1073741824"},
      {replace_all(spec, ",8,", ",18446744073709551624,"), "from 1 to 1073741824"},
      {replace_all(spec, ",8,", ",1e999,"), "overflow"}};
  for (const auto& [text, words] : cases) {
    std::ignore = folder.write("x.json", text);
    check_refused(folder, R"("$0" check --spec x.json)", words);
  }
  check_refused(folder, R"(yes ' ' | "$0" check --spec - 2>&1 | cat >&2; exit ${PIPESTATUS[1]})",
                "over the limit of 16 MiB");
}

TEST_CASE("thousands of specs become source within a gigabyte") {
  const ScratchFolder folder;
  std::ignore = folder.write("x.json", array_of(10'000, spec));
  const Finished run =
      shell(folder, formatted(R"({}; "$0" --spec x.json -j 2 | grep -c '^namespace s9999 ')", cap));
  INFO(run.errors);
  CHECK(run.output == "2\n");  // For sm_80, and for the rest.
}

TEST_CASE("matrices and shapes past a limit are refused") {
  const ScratchFolder folder;
  std::ignore = folder.write("x.json", R"({"op":"gemm","target":80,"batched":true,
    "shape":["dynamic","dynamic","dynamic"],"dtypes":{"a":"f16"}})");
  const auto claiming = [&](const std::string& name, const std::string& shape) {
    const std::string empty = npy_of({Matrix(Element::f32, 0, 0)});
    const std::string old = "(0, 0), }" + std::string(shape.size() - 6, ' ');
    std::ignore = folder.write(name, replace_all(empty, old, shape + ", }"));
  };
  claiming("huge.npy", "(65536, 65536)");
  claiming("wraps.npy", "(4294967296, 4294967296)");
  claiming("tall.npy", "(1073741824, 0)");
  claiming("wide.npy", "(0, 1073741824)");
  claiming("taller.npy", "(4611686018427387904, 0)");
  const auto of_zeros = [&](const std::string& name, const ArrayShape& shape) {
    claiming(name, shape_text(shape));
    const std::int64_t count =
        std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
    std::filesystem::resize_file(folder.path(name),
                                 folder.read(name).size() + 4 * static_cast<std::size_t>(count));
  };
  of_zeros("column.npy", {60000, 1});
  of_zeros("row.npy", {1, 60000});
  of_zeros("large.npy", {20000, 20000});
  of_zeros("batches.npy", {60000, 1, 1});
  const std::vector<std::pair<std::string, std::string>> cases{
      {"--a column.npy --b row.npy", "the simulator's limit"},
      {"--a <(cat column.npy) --b <(cat row.npy)", "the simulator's limit"},
      {"--a large.npy --b large.npy", "the simulator's limit"},
      {"--a batches.npy --b batches.npy", "60000 batches of 1x1x1 are more work"},
      {"--a sparse.npy --b wide.npy", "over the limit of 8192 MiB"},
      {"--a /dev/zero --b wide.npy", "not a .npy file"},
      {"--a <(cat huge.npy /dev/zero 2>&-) --b wide.npy", "over the limit of 8 GiB"},
      {"--a wraps.npy --b wide.npy", "over the limit of 8 GiB"},
      {"--a tall.npy --b wide.npy", "more than mmagen tests"},
      {"--a taller.npy --b wide.npy", "4611686018427387904"}};
  for (const auto& [flags, words] : cases)
    check_refused(
        folder, formatted(R"(truncate -s 9G sparse.npy; "$0" run --spec x.json {})", flags), words);
  for (const auto& [shape, words] : {std::pair{"1073741824x1073741824x1073741824", "mmagen tests"},
                                     {"999999999999999999x1x1", "from 0 to 1073741824"},
                                     {"1073741824x1x1", "the simulator's limit"},
                                     {"60000x60000x60000", "the simulator's limit"}})
    check_refused(folder, formatted(R"("$0" verify --spec x.json --shape {})", shape), words);
}

}  // namespace
}  // namespace mmagen::testing
