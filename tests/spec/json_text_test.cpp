#include "spec/json_text.hpp"

#include <nlohmann/json.hpp>

#include "testing.hpp"

namespace mmagen::testing {
namespace {

using namespace std::string_literals;

std::string complaint_about(const std::string& text) {
  return failure_of([&] { std::ignore = parse_json(text); }).second;
}

TEST_CASE("a syntax error shows its file, spec, line and column, and marks the place") {
  const ScratchFolder folder;
  const std::string file =
      folder.write("x.json", "\xEF\xBB\xBF[{},\r\n {\"description\": \"\u00e9\", name: 1}]");
  const Finished run = mmagen({"check", "--spec", file});
  CHECK(run.status == 1);
  CHECK(run.errors == formatted("mmagen: {}: spec [1], line 2, column 24: invalid literal\n"
                                "   {{\"description\": \"\u00e9\", name: 1}}]\n"
                                "                         ^\n",
                                file));
  CHECK(has(complaint_about("\xEF\xBB\xBF{]"), "line 1, column 2:"));
  CHECK(has(complaint_about("{\r\r ]"), "line 3, column 2:"));
}

TEST_CASE("the usual mistakes in JSON are named") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {" \n", "the file is empty"},
      {"{\"a\": 1,\n}", "remove the comma"},
      {"{'a': 1}", "double quotes"},
      {"```json\n{}\n```", "Markdown fence"},
      {"# note\n{}", "comments start with //"},
      {"{}\n{}", "several specs go in an array"},
      {"{\u201ca\u201d: 1}", "straight quotes"},
      {"{\"a\":\u00a01}", "plain spaces"},
      {"\xFF\xFE{\0}\0"s, "save it as UTF-8"},
      {"{\0}\0"s, "save it as UTF-8"},
      {"{\"a\": \"caf\xE9\"}", "UTF-8"},
      {"{}\0{}"s, "byte 2 is NUL"},
      {R"({"dtypes": {"a": 1, "A": 1}})", "dtypes.A: this key is given twice"},
      {R"([{}, {"split_k": 1, "splitK": 2}])", "splitK: this key is given twice in spec [1]"}};
  for (const auto& [text, expected] : cases) {
    INFO(text << " gave " << complaint_about(text));
    CHECK(has(complaint_about(text), expected));
  }
}

TEST_CASE("a refusal in an array says which spec") {
  const std::string specs = R"([{"target":80,"shape":"16x8x16","dtypes":{"a":"half"}},
    {"target":80,"shape":"16x8x17","dtypes":{"a":"half"}}, 3])";
  const std::string errors = mmagen({"--spec", "-"}, specs).errors;
  CHECK(has(errors, "standard input[1]: "));
  CHECK(has(errors, "standard input[2]: expected a spec"));
  CHECK(has(mmagen({"layout", "--spec", "-", "--format", "json"}, specs).output,
            "(in standard input[1])"));
}

}  // namespace
}  // namespace mmagen::testing
