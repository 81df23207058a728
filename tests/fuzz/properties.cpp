#include "fuzz/properties.hpp"

#include <nlohmann/json.hpp>

#include "catalog/names/mnemonic.hpp"
#include "harness/data/npy.hpp"
#include "spec/epilogue/formula.hpp"
#include "spec/read.hpp"
#include "spec/write.hpp"

namespace mmagen::testing {
namespace {

/// Empty if `action` refuses its input.
template <class Action>
std::optional<std::invoke_result_t<Action>> unless_refused(const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    if (error.status() != Exit::refused) throw;
    return std::nullopt;
  }
}

Resolution resolved_as_printed(const Spec& spec) {
  const std::string text = to_json(spec).dump();
  const auto read = read_specs(text).front();
  if (const auto* unreadable = std::get_if<UnreadableSpec>(&read))
    fail(Exit::bug, "{} cannot be read: {}", text, unreadable->why);
  Resolution again = resolve(std::get<Spec>(read), *spec.targets.front());
  if (const Impossible* impossible = again.impossible())
    fail(Exit::bug, "{} does not pass: {}", text, impossible->why);
  return again;
}

bool are_same(const FormulaRef& x, const FormulaRef& y) {
  return x->kind == y->kind && x->word == y->word && x->function == y->function &&
         std::ranges::equal(x->operands, y->operands, are_same);
}

}  // namespace

std::vector<Resolution> check_spec_file(std::string_view text) {
  std::vector<Resolution> passing;
  const auto specs = unless_refused([&] { return read_specs(text); });
  if (!specs) return passing;
  for (const auto& each : *specs) {
    const Spec* spec = std::get_if<Spec>(&each);
    if (spec == nullptr) continue;
    for (const Target* target : spec->targets) {
      Resolution resolution = resolve(*spec, *target);
      if (const Impossible* impossible = resolution.impossible()) {
        passing.push_back(resolved_as_printed(impossible->nearest));
        continue;
      }
      ensure(resolved_as_printed(resolution.spec).instruction().mnemonic ==
                 resolution.instruction().mnemonic,
             "{} gives another instruction", to_json(resolution.spec).dump());
      passing.push_back(std::move(resolution));
    }
  }
  return passing;
}

void check_formula(std::string_view text) {
  const std::vector<std::string> known{"gate", "up", "x"};
  FormulaRef formula;
  try {
    formula = parse_formula(text, known, "");
  } catch (const Refused& refused) {
    const auto column = find_match(refused.why().message, "^column ([0-9]+): ");
    ensure(column ? std::stoul((*column)[1]) <= text.size() + 1 : text.size() > Formula::longest,
           "no column of the formula is in: {}", refused.why());
    return;
  }
  const std::string written = to_text(*formula);
  ensure(!find_match(written, R"([^-+*/(), .A-Za-z0-9_]|\*/|/[*/])"), "{} is unsafe in a comment",
         written);
  ensure(are_same(parse_formula(written, known, ""), formula), "{} is another formula", written);
}

void check_mnemonic(std::string_view text) {
  std::ignore = request_spelled_by(text);
  const nlohmann::json spec{{"name", "x"},
                            {"target", text.starts_with("v_") ? "gfx950 gfx1250" : "90a 100a 120a"},
                            {"instruction", text}};
  const std::string file = spec.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  std::ignore = check_spec_file(file);
  const auto read = read_specs(file).front();
  const Spec* readable = std::get_if<Spec>(&read);
  if (readable == nullptr) return;
  const Resolution resolution = resolve(*readable, *readable->targets.back());
  ensure(resolution.impossible() != nullptr ||
             is_spelled(resolution.instruction(), readable->instruction),
         "{} gives another instruction", text);
}

void check_npy(std::string_view file) {
  const auto array = unless_refused([&] { return NpyArray(std::string(file)); });
  if (!array || contains(array->shape(), 0)) return;
  const ArrayShape& shape = array->shape();
  ArrayShape index(shape.size());
  std::size_t count = 0;
  for (bool has_more = true; has_more;) {
    std::ignore = array->at(index);
    ensure(++count <= file.size(), "it has more elements than bytes");
    has_more = false;
    for (std::size_t axis = 0; axis < shape.size() && !has_more; ++axis) {
      has_more = ++index[axis] < shape[axis];
      if (!has_more) index[axis] = 0;
    }
  }
}

}  // namespace mmagen::testing
