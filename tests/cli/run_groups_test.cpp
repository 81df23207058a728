// `mmagen run` on grouped gemms.
#include "cli/run_command.hpp"

namespace mmagen::testing {
namespace {

constexpr int depth = 8;

double token(int /*block*/, int row, int k) { return row + k % 2; }
double weight(int group, int k, int col) { return (group + 1) * (k == col % depth ? 1 : 0); }

Formula listed(const std::vector<double>& values) {
  return [=](int, int, int i) { return values.at(static_cast<std::size_t>(i)); };
}

std::string grouped(std::string_view keys) {
  return formatted(R"({{"op":"gemm","target":"sm_80","shape":["dynamic","dynamic","dynamic"],
      "dtypes":{{"a":"f16"}},{}}})",
                   keys);
}

TEST_CASE("run: groups of rows take their own B and bias, and other rows are 0") {
  RunCommand(grouped(R"("grouped":"rows","epilogue":{"bias":true})"))
      .array("a", 7, depth, token)
      .array("b", depth, 4, weight, 3)
      .array("bias", 3, 4, [](int, int group, int) { return 100 * group; })
      .list("group-ends", 3, listed({2, 2, 5}))
      .gives({7, 4}, [](int, int row, int col) {
        if (row >= 5) return 0.0;
        return row < 2 ? token(0, row, col) : 3 * token(0, row, col) + 200;
      });
}

TEST_CASE(
    "run: rows are gathered and scattered, and the epilogue's inputs follow the routed rows") {
  RunCommand command(grouped(R"("grouped":"rows","gather":true,"scatter":true,
      "epilogue":{"formula":"acc * w","inputs":{"w":{"per":"row"}}})"));
  command.array("a", 2, depth, token)
      .array("b", depth, 4, weight, 2)
      .list("group-ends", 2, listed({1, 3}))
      .list("a-rows", 4, listed({1, 0, 1, -1}))
      .list("d-rows", 4, listed({4, 0, 2, -1}))
      .with("--d-row-count", "5");
  RunCommand weights("{}");
  weights.list("w", 4, listed({10, 20, 30, 40}));
  command.with("--input", "w=" + weights.path("w")).gives({5, 4}, [](int, int row, int col) {
    return std::array{40 * token(0, 0, col), 0.0, 60 * token(0, 1, col), 0.0, 10 * token(0, 1, col)}
        .at(static_cast<std::size_t>(row));
  });
}

TEST_CASE("run: masked groups and groups of K give a D for each") {
  RunCommand(grouped(R"("grouped":"masked")"))
      .array("a", 3, depth, token, 2)
      .array("b", depth, 4, weight, 2)
      .list("group-rows", 2, listed({1, 3}))
      .gives({2, 3, 4}, [](int group, int row, int col) {
        return group == 0 && row > 0 ? 0 : (group + 1) * token(0, row, col);
      });
  RunCommand(grouped(R"("grouped":"k")"))
      .array("a", 3, depth, token)
      .array("b", depth, depth, weight)
      .list("group-ends", 3, listed({3, 3, 7}))
      .gives({3, 3, depth}, [](int group, int row, int col) {
        return col < 7 && group == (col < 3 ? 0 : 2) ? token(0, row, col) : 0;
      });
}

TEST_CASE("run refuses wrong sizes and indices of groups, and names them") {
  const auto says = [](const std::vector<double>& ends, const std::vector<double>& a_rows,
                       const std::vector<double>& d_rows, std::string_view message) {
    const int groups = static_cast<int>(ends.size());
    RunCommand(grouped(R"("grouped":"rows","gather":true,"scatter":true)"))
        .array("a", 2, depth, token)
        .array("b", depth, 4, weight, 2)
        .list("group-ends", groups, listed(ends))
        .list("a-rows", 3, listed(a_rows))
        .list("d-rows", 3, listed(d_rows))
        .says(1, message);
  };
  says({2, 1}, {0, 0, 0}, {0, 1, 2}, "[1] is 1, below the 2 before it");
  says({2, 4}, {0, 0, 0}, {0, 1, 2}, "[1] is 4, but must be from 0 to M, which is 3");
  says({1.5, 3}, {0, 0, 0}, {0, 1, 2}, "[0] is 1.5, which is no int32");
  says({1, 3}, {0, 0, 2}, {0, 1, 2}, "[2] is 2, but A has 2 rows");
  says({1, 3}, {0, 0, 0}, {0, -1, 2}, "[1] is -1, but D has 3 rows, which is M;");
  says({1, 3}, {0, 0, 0}, {1, 0, 1}, "[2] is 1, as [0] is");
  says({1, 2, 3}, {0, 0, 0}, {0, 1, 2}, "groups x K x N");
  RunCommand(grouped(R"("grouped":"masked")"))
      .array("a", 2, depth, token)
      .array("b", depth, 4, weight)
      .list("group-ends", 1, listed({1}))
      .says(2, "--group-ends does not apply");
  for (const auto& [a_height, message] : {std::pair{0, "it has no rows for --a-rows to name"},
                                          {2, "D has 2 rows, by --d-row-count"}}) {
    RunCommand(grouped(R"("grouped":"rows","gather":true,"scatter":true)"))
        .array("a", a_height, depth, token)
        .array("b", depth, 4, weight)
        .list("group-ends", 1, listed({1}))
        .list("a-rows", 1, listed({0}))
        .list("d-rows", 1, listed({2}))
        .with("--d-row-count", "2")
        .says(1, message);
  }
}

double all_ones(int /*block*/, int /*row*/, int /*col*/) { return 1; }
double from_two(int /*block*/, int /*row*/, int i) { return i + 2; }

// python/tests/test_grouped.py has the same cases.
TEST_CASE(
    "run: a tensor or global scale is groups x halves, and either axis may be 1 or left out") {
  struct Case {
    int groups;
    ArrayShape shape;
    int group_step = 0, half_step = 0;
    std::string_view refusal;
  };
  for (const std::string flag : {"scale-b", "global-scale-b"}) {
    for (const Case& each :
         std::vector<Case>{{2, {1}},
                           {2, {1, 2}, 0, 1},
                           {2, {2, 1}, 1, 0},
                           {2, {2, 1, 1}, 1, 0},
                           {2, {2, 2}, 2, 1},
                           {3, {3, 1, 2}, 2, 1},
                           {3, {3}, 1, 0},
                           {3, {2}, 0, 1},
                           {2, {2}, 0, 0, "ambiguous with 2 groups and 2 halves"},
                           {2, {4}, 0, 0, "one for each of the 2 groups"},
                           {3, {2, 3}, 0, 0, "groups x halves"}}) {
      INFO(flag << " " << shape_text(each.shape));
      RunCommand command(
          grouped(R"("grouped":"rows","epilogue":{"pairs":"halves","formula":"gate + 100 * up"},
          "scale":{"b":{"format":"f32","block":"tensor","global":true}})"));
      command.array("a", each.groups, 1, all_ones)
          .array("b", 1, 2, all_ones, each.groups)
          .list("group-ends", each.groups, [](int, int, int i) { return i + 1; })
          .shaped(flag, each.shape, from_two);
      if (flag != "scale-b") command.list("scale-b", 1, all_ones);
      if (!each.refusal.empty()) {
        command.says(1, each.refusal);
        continue;
      }
      command.gives({each.groups, 1}, [&](int, int group, int) {
        return 101 * (2 + group * each.group_step) + 100 * each.half_step;
      });
    }
  }
}

TEST_CASE("run: the scales of groups may leave out their axes of 1") {
  for (const auto& [block, shape, group_step, col_step] :
       {std::tuple{"tensor", ArrayShape{3}, 1, 0},
        {"tensor", {3, 1}, 1, 0},
        {"row", {3, 3}, 3, 1},
        {"row", {3, 1, 3}, 3, 1},
        {"row", {1, 1, 3}, 0, 1},
        {"row", {3}, 0, 1}}) {
    INFO(block << " " << shape_text(shape));
    RunCommand(grouped(formatted(
                   R"("grouped":"rows","scale":{{"b":{{"format":"f32","block":"{}"}}}})", block)))
        .array("a", 3, 1, all_ones)
        .array("b", 1, 3, all_ones, 3)
        .list("group-ends", 3, listed({1, 2, 3}))
        .shaped("scale-b", shape, from_two)
        .gives({3, 3},
               [&](int, int group, int col) { return 2 + group * group_step + col * col_step; });
  }
}

}  // namespace
}  // namespace mmagen::testing
