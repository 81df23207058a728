// NVIDIA's lane maps against sources that know nothing of the catalog's digits: the formulas of the
// PTX ISA's "Matrix Fragments" sections, and the layouts of CuTe's SM120 traits.
#include <set>

#include "testing.hpp"

namespace mmagen::testing {
namespace {

/// A thread, with the ISA's `groupID` and `threadID_in_group`.
struct Lane {
  int id;
  int g = id >> 2;
  int t = id % 4;
};

/// Where element `i` of a thread's fragment lies.
using Formula = std::function<Position(Lane, int)>;

int when(bool condition, int amount) { return condition ? amount : 0; }

/// M, K, and the bits of an element's container. f64 lies as tf32 does, so both count as 32.
using Key = std::tuple<int, int, int>;

Key key_of(const Form& form) {
  const bool in_bytes = form.kind == Kind::f8f6f4 || form.kind == Kind::mxf8f6f4;
  return {form.m, form.k, in_bytes ? 8 : std::min(bits_of(form.a), 32)};
}

// clang-format off
#define AT(row, col) [](Lane l, [[maybe_unused]] int i) { return Position{row, col}; }

/// A and B.
const std::map<Key, std::pair<Formula, Formula>> dense_formulas{
  {{8, 4, 32},   {AT(l.g, l.t),          AT(l.t, l.g)}},
  {{8, 16, 8},   {AT(l.g, l.t * 4 + i),  AT(l.t * 4 + i, l.g)}},
  {{8, 32, 4},   {AT(l.g, l.t * 8 + i),  AT(l.t * 8 + i, l.g)}},
  {{8, 128, 1},  {AT(l.g, l.t * 32 + i), AT(l.t * 32 + i, l.g)}},
  {{16, 4, 32},  {AT(l.g + when(i == 1, 8), l.t), AT(l.t, l.g)}},
  {{16, 8, 16},  {AT(l.g + when(i >= 2, 8), l.t * 2 + (i & 1)), AT(l.t * 2 + i, l.g)}},
  {{16, 8, 32},  {AT(l.g + when(i == 1 || i == 3, 8), l.t + when(i >= 2, 4)), AT(l.t + when(i == 1, 4), l.g)}},
  {{16, 16, 16}, {AT(l.g + when(!(i < 2 || (4 <= i && i < 6)), 8), l.t * 2 + (i & 1) + when(i >= 4, 8)),
                  AT(l.t * 2 + (i & 1) + when(i >= 2, 8), l.g)}},
  {{16, 16, 32}, {AT(l.g + when(i % 2 != 0, 8), i * 2 - when(i % 2 != 0, 2) + l.t), AT(l.t + i * 4, l.g)}},
  {{16, 16, 8},  {AT(l.g + when(i >= 4, 8), l.t * 4 + (i & 3)), AT(l.t * 4 + i, l.g)}},
  {{16, 32, 4},  {AT(l.g + when(i >= 8, 8), l.t * 8 + (i & 7)), AT(l.t * 8 + (i & 7), l.g)}},
  {{16, 32, 8},  {AT(l.g + when(!(i < 4 || (8 <= i && i < 12)), 8), l.t * 4 + (i & 3) + when(i >= 8, 16)),
                  AT(l.t * 4 + (i & 3) + when(i >= 4, 16), l.g)}},
  {{16, 64, 4},  {AT(l.g + when(!(i < 8 || (16 <= i && i < 24)), 8), l.t * 8 + (i & 7) + when(i >= 16, 32)),
                  AT(l.t * 8 + (i & 7) + when(i >= 8, 32), l.g)}},
  {{16, 128, 1}, {AT(l.g + when(i >= 32, 8), l.t * 32 + (i & 31)), AT(l.t * 32 + i, l.g)}},
  // The ISA omits `& 31` for i < 64, which would put a thread's elements on its neighbour's.
  {{16, 256, 1}, {AT(l.g + when(!(i < 32 || (64 <= i && i < 96)), 8), l.t * 32 + (i & 31) + when(i >= 64, 128)),
                  AT(l.t * 32 + (i & 31) + when(i >= 32, 128), l.g)}},
};

/// The row of a sparse A's element, and the first of the dense columns that its register covers.
const std::map<Key, Formula> sparse_a_formulas{
  {{16, 16, 16}, AT(l.g + when(i >= 2, 8), l.t * 4)},
  {{16, 32, 16}, AT(l.g + when(!(i < 2 || (4 <= i && i < 6)), 8), l.t * 4 + when(i >= 4, 16))},
  {{16, 16, 32}, AT(l.g + when(i == 1 || i == 3, 8), l.t * 2 + when(i >= 2, 8))},
  {{16, 8, 32},  AT(l.g + when(i == 1, 8), l.t * 2)},
  {{16, 32, 8},  AT(l.g + when(i >= 4, 8), l.t * 8)},
  {{16, 64, 8},  AT(l.g + when(!(i < 4 || (8 <= i && i < 12)), 8), l.t * 8 + when(i >= 8, 32))},
  {{16, 64, 4},  AT(l.g + when(i >= 8, 8), l.t * 16)},
  {{16, 128, 4}, AT(l.g + when(!(i < 8 || (16 <= i && i < 24)), 8), l.t * 16 + when(i >= 16, 64))},
};

/// The ISA only draws these. The 8-bit and 4-bit ones are CuTe's BLayout for SM120's sparse atoms;
/// the 16-bit one continues the formula of m16n8k16.
const std::map<Key, Formula> deep_b_formulas{
  {{16, 32, 16}, AT(l.t * 2 + (i & 1) + 8 * (i >> 1), l.g)},
  {{16, 64, 8},  AT(l.t * 4 + (i & 3) + 16 * (i >> 2), l.g)},
  {{16, 128, 4}, AT(l.t * 8 + (i & 7) + 32 * (i >> 3), l.g)},
};

const Formula accumulator_formula = AT(l.g + when(i >= 2, 8), l.t * 2 + (i & 1));

const Formula volta_row_a = AT(l.t + when(l.id >= 16, 4), i);
const Formula volta_col_a = AT(i % 4 + when(l.id >= 16, 4), l.t);
const Formula volta_row_b = AT(l.t, i + when(l.id >= 16, 4));
const Formula volta_col_b = AT(i, l.t + when(l.id >= 16, 4));
const Formula volta_f16_c = AT(l.t + when(l.id >= 16, 4), i);
const Formula volta_f32_c = AT((l.id & 1) + (i & 2) + when(l.id >= 16, 4), (i & 4) + (l.id & 2) + (i & 1));

#undef AT
// clang-format on

using Expected = std::function<std::optional<Position>(Lane, int)>;

void check_map(const Operand& operand, int slots, const Expected& expected) {
  REQUIRE(operand.layout.lanes() == 32);
  REQUIRE(operand.layout.slots() == slots);
  int wrong = 0;
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < slots; ++i)
      wrong += when(operand.layout.at(lane, i) != expected({lane}, i), 1);
  }
  CHECK(wrong == 0);
}

/// sm_120a has every mma.sync and mma.sp.
std::vector<Instruction> warp_level(bool (*wanted)(const Form&)) {
  std::vector<Instruction> instructions;
  for (const Entry& entry : listed(*find_target("sm_120a"))) {
    if (entry.form.family == Family::mma && wanted(entry.form))
      instructions.push_back(entry.describe());
  }
  return instructions;
}

void check_accumulators(const Instruction& instruction) {
  for (const Operand* operand : {&instruction.c, &instruction.d})
    check_map(*operand, instruction.form.m / 4, accumulator_formula);
}

TEST_CASE("lane maps: dense mma.sync follows the ISA's formulas") {
  std::set<Key> seen;
  for (const Instruction& instruction :
       warp_level([](const Form& f) { return !is_sparse(f) && f.blocks == 1; })) {
    INFO(instruction.mnemonic);
    const Form& form = instruction.form;
    const auto& [a, b] = dense_formulas.at(key_of(form));
    check_map(instruction.a, form.m * form.k / 32, a);
    check_map(instruction.b, form.k * form.n / 32, b);
    check_accumulators(instruction);
    seen.insert(key_of(form));
  }
  CHECK(seen.size() == dense_formulas.size());
}

TEST_CASE("lane maps: mma.sp follows the ISA's formulas") {
  std::set<Key> seen;
  for (const Instruction& instruction : warp_level(is_sparse)) {
    INFO(instruction.mnemonic);
    const Form& form = instruction.form;
    const Key key = key_of(form);
    // A register holds the kept half of its columns, in order.
    check_map(instruction.a, form.m * form.k / 64, [&](Lane lane, int i) {
      const Position first = sparse_a_formulas.at(key)(lane, i);
      return Position{first.row, first.col / 2 + i % (32 / std::get<2>(key))};
    });
    check_map(
        instruction.b, form.k * form.n / 32,
        deep_b_formulas.contains(key) ? deep_b_formulas.at(key) : dense_formulas.at(key).second);
    check_accumulators(instruction);
    seen.insert(key);
  }
  CHECK(seen.size() == sparse_a_formulas.size());
}

TEST_CASE("lane maps: Volta's four products follow the ISA's formulas in every layout") {
  const auto in_its_product = [](const Formula& formula) {
    return [formula](Lane lane, int i) {
      return Position{formula(lane, i).row, formula(lane, i).col, lane.id % 16 / 4};
    };
  };
  std::set<std::pair<Order, Order>> seen;
  for (const Instruction& instruction : warp_level([](const Form& f) { return f.blocks == 4; })) {
    INFO(instruction.mnemonic);
    const Form& form = instruction.form;
    check_map(instruction.a, 4,
              in_its_product(form.layout_a == Order::row ? volta_row_a : volta_col_a));
    check_map(instruction.b, 4,
              in_its_product(form.layout_b == Order::row ? volta_row_b : volta_col_b));
    for (const Operand* each : {&instruction.c, &instruction.d})
      check_map(*each, 8, in_its_product(each->type == Element::f16 ? volta_f16_c : volta_f32_c));
    seen.emplace(form.layout_a, form.layout_b);
  }
  CHECK(seen.size() == 4);
}

// CuTe's SFALayout has the threads (2, 2, 8):(8, 0, 1) and its SFBLayout (4, 8):(0, 1), dense or
// sparse. It fills every thread; the ISA's selectors at 0 read the first of each set of copies.
TEST_CASE("lane maps: block scales lie where CuTe puts them") {
  // Kind, K, and elements of K for each scale: CuTe's SFVecSize.
  std::set<std::tuple<Kind, int, int>> seen;
  for (const Instruction& instruction : warp_level(is_scaled)) {
    INFO(instruction.mnemonic);
    const Form& form = instruction.form;
    const int scales = form.k / form.scale_block;
    check_map(present(instruction.scale_a), 4, [&](Lane lane, int i) -> std::optional<Position> {
      if (lane.id / 2 % 2 != 0 || i >= scales) return std::nullopt;
      return Position{8 * (lane.id % 2) + lane.id / 4, i};
    });
    check_map(present(instruction.scale_b), 4, [&](Lane lane, int i) -> std::optional<Position> {
      if (lane.id % 4 != 0 || i >= scales) return std::nullopt;
      return Position{i, lane.id / 4};
    });
    seen.emplace(form.kind, form.k, form.scale_block);
  }
  using enum Kind;
  const decltype(seen) sizes{{mxf8f6f4, 32, 32}, {mxf8f6f4, 64, 64}, {mxf4, 64, 32},
                             {mxf4, 128, 64},    {mxf4nvf4, 64, 32}, {mxf4nvf4, 128, 64},
                             {mxf4nvf4, 64, 16}, {mxf4nvf4, 128, 32}};
  CHECK(seen == sizes);
}

// CuTe's ELayout has the threads (2, 2, 8):(8 rows, half of K, 1 row), each with a run along K.
TEST_CASE("lane maps: the metadata of block-scaled mma.sp lies where CuTe puts it") {
  const auto instructions = warp_level([](const Form& f) { return is_scaled(f) && is_sparse(f); });
  REQUIRE_FALSE(instructions.empty());
  for (const Instruction& instruction : instructions) {
    INFO(instruction.mnemonic);
    const int stored_run = instruction.form.k / 4;
    check_map(present(instruction.metadata), 16, [&](Lane lane, int i) {
      return Position{8 * (lane.id % 2) + lane.id / 4,
                      lane.id / 2 % 2 * stored_run + i * stored_run / 16};
    });
  }
}

/// What the form alone says that an operand consists of.
std::set<Position> elements_of(const Form& form, Role role) {
  const int scales = is_scaled(form) ? form.k / form.scale_block : 0;
  const std::map<Role, std::pair<int, int>> sizes{
      {Role::a, {form.m, stored_k(form)}}, {Role::b, {form.k, form.n}},
      {Role::c, {form.m, form.n}},         {Role::d, {form.m, form.n}},
      {Role::scale_a, {form.m, scales}},   {Role::metadata, {form.m, stored_k(form)}},
      {Role::scale_b, {scales, form.n}}};
  const auto [height, width] = sizes.at(role);
  const int step = role == Role::metadata ? group_of(form.sparsity).unit_size : 1;
  std::set<Position> elements;
  for (int i = 0; i < form.blocks * height * width; i += step)
    elements.insert(elements.end(), {i / width / form.blocks, i % width, i / width % form.blocks});
  return elements;
}

std::set<Position> held_by(const Layout& layout) {
  std::set<Position> held;
  for (int i = 0; i < layout.lanes() * layout.slots(); ++i) {
    if (const auto position = layout.at(i % layout.lanes(), i / layout.lanes()))
      held.insert(*position);
  }
  return held;
}

/// Equal for operands that need only be checked once.
std::string signature_of(const Form& form, Role role, const Layout& layout) {
  const bool accumulator = role == Role::c || role == Role::d;
  std::string text = accumulator
                         ? formatted("{} {}", form.m, form.n)
                         : formatted("{} {} {} {} {} {}", role, form.m, form.k,
                                     role == Role::a ? 0 : form.n, form.sparsity, form.scale_block);
  for (const auto* digits : {&layout.lane, &layout.slot}) {
    text += formatted("/{}", form.blocks);
    for (const auto& [radix, step, only] : *digits)
      text +=
          formatted(" {}:{},{},{},{}", radix, step.row, step.col, step.block, only.value_or(-1));
  }
  return text;
}

TEST_CASE(
    "lane maps: every instruction's registers hold each element of its operands, and no more") {
  std::set<std::string> checked;
  for (const Target* target : all_targets()) {
    for (const Entry& entry : listed(*target, /*variations=*/true)) {
      const Instruction instruction = entry.describe();
      for (const Role role : all_values<Role>()) {
        const Operand* operand = instruction.operand(role);
        if (operand == nullptr || operand->place != Place::registers || operand->opaque) continue;
        if (!checked.insert(signature_of(entry.form, role, operand->layout)).second) continue;
        INFO(formatted("{} of {} on {}", role, instruction.mnemonic, *target));
        CHECK(operand->layout.lanes() == instruction.threads());
        CHECK((held_by(operand->layout) == elements_of(entry.form, role)));
      }
    }
  }
  CHECK(checked.size() > 100);
}

}  // namespace
}  // namespace mmagen::testing
