// An epilogue's keys, and the parser of its formulas.
#include "spec/epilogue/formula.hpp"
#include "harness/verify/formula_reference.hpp"
#include "spec/read.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

FormulaRef parsed(std::string_view text) { return parse_formula(text, {"acc", "limit"}, "f"); }

std::string with_epilogue(std::string_view keys) {
  return formatted(
      R"({{"op":"gemm","target":"sm_80","shape":[8,24,32],"dtypes":{{"a":"s8"}},"epilogue":{{{}}}}})",
      keys);
}

TEST_CASE("formula: it binds as C does, and is written with the brackets that it needs") {
  for (const auto& [text, value, written] :
       {std::tuple{"acc-2-3", 3.0, "acc - 2 - 3"},
        {"acc-(2-3)", 9.0, "acc - (2 - 3)"},
        {"(acc/4)/(limit)", 1.0, "acc / 4 / limit"},
        {"1+limit*acc", 17.0, "1 + limit * acc"},
        {"-(1+limit)*+acc", -24.0, "-(1 + limit) * acc"},
        {"acc - -.5e1", 13.0, "acc - -.5e1"},
        {"clamp (acc,\n-limit,limit)/max(4.,1)", 0.5, "clamp(acc, -limit, limit) / max(4., 1)"}}) {
    INFO(text);
    const auto value_of = [](const std::string& name) {
      return Bounded{name == "acc" ? 8.0 : 2.0};
    };
    CHECK(evaluated(*parsed(text), value_of).value == value);
    CHECK(to_text(*parsed(text)) == written);
  }
}

TEST_CASE("formula: a mistake gets its column") {
  for (const auto& [text, message] : std::vector<std::pair<std::string, const char*>>{
           {"acc * limt", "column 7: unknown name limt; the nearest known one is limit"},
           {"1 + sigmod(acc)",
            "column 5: unknown function sigmod; the nearest known one is sigmoid"},
           {"silu(gate)", "gate and up need epilogue.pairs"},
           {"relu + 1", "column 1: relu is a function"},
           {"2 * min(acc)", "column 5: min takes 2 arguments, not 1"},
           {"(acc + 1", "column 9: expected a ) for the ( of column 1, but the formula ends"},
           {"acc ** 2", "column 6: expected a number, a name or a (, not \"* 2\""},
           {"acc; abort()", "column 4: expected +, -, * or /"},
           {"acc /* */", "column 6: expected a number"},
           {"1.5f", "column 4: expected +"},
           {"acc * 1e39", "column 7: f32 cannot hold 1e39"},
           {"", "column 1: expected a number"},
           {std::string(65, '(') + "acc", "column 66: over the limit of 64 nested"},
           {join(std::vector<std::string>(66, "1"), "+"), "column 130: over the limit of 64"},
           {std::string(1001, '1'), "over the limit of 1000 characters"}}) {
    INFO(text);
    const auto [status, found] = failure_of([&, &text = text] { parsed(text); });
    CHECK(status == Exit::refused);
    INFO(found);
    CHECK(has(found, message));
  }
  CHECK(parsed(join(std::vector<std::string>(65, "1"), "+"))->depth == Formula::deepest);
}

TEST_CASE("formula: keys that do not go together, and names that are taken, are refused") {
  const auto input = [](std::string_view name) {
    return formatted(R"("formula":"acc","inputs":{{"{}":{{"per":"row"}}}})", name);
  };
  std::vector<std::pair<std::string, std::string>> cases{
      {R"("formula":"acc","activation":"silu")", "epilogue.formula"},
      {R"("pairs":"halves","activation":"silu")", "epilogue.pairs"},
      {R"("pairs":"none","activation":"swiglu")", "epilogue.pairs"},
      {R"("pairs":"halves","formula":"acc")", "epilogue.formula"},
      {R"("inputs":{"x":{"dtype":"f16"}})", "epilogue.inputs.x.per"},
      {R"("inputs":{"x":{"per":"row","dtype":"f64"}})", "epilogue.inputs.x.dtype"},
      {R"("inputs":{"x":{"per":"row"}},"outputs":{"x":{"formula":"x"}})", "epilogue.outputs.x"},
      {R"("outputs":{"x":{"formula":"x"}})", "epilogue.outputs.x.formula"}};
  for (const char* name : {"up", "silu", "ldd", "ld_x", "scale_b", "workspace", "class", "lambda",
                           "NULL", "int64_t", "x y", "_x", "x*/"})
    cases.emplace_back(input(name), formatted("epilogue.inputs.{}", name));
  for (const auto& [keys, field] : cases) {
    INFO(keys);
    const auto read = read_specs(with_epilogue(keys)).front();
    REQUIRE(std::holds_alternative<UnreadableSpec>(read));
    CHECK(std::get<UnreadableSpec>(read).why.field == field);
  }
}

TEST_CASE("formula: names keep their case, and integer inputs get a real D") {
  const std::string read = as_read(with_epilogue(
      R"("Formula":"w*W*acc","inputs":{"w":{"per":"Row"},"W":{"per":"column","dtype":"half"}})"));
  CHECK(has(read, R"("W":{"per":"column","dtype":"f16"},"w":{"per":"row","dtype":"f32"})"));
  CHECK(has(read, R"("d":"f32")"));
  CHECK(as_read(read) == read);
}

}  // namespace
}  // namespace mmagen::testing
