#include "spec/epilogue/formula.hpp"

#include <algorithm>
#include <charconv>

#include "support/error.hpp"

namespace mmagen {
namespace {

using FormulaKind = Formula::Kind;

struct Infix {
  char sign;
  FormulaKind kind;
  int precedence;
};
constexpr std::array<Infix, 4> infixes{{{'+', FormulaKind::add, 1},
                                        {'-', FormulaKind::subtract, 1},
                                        {'*', FormulaKind::multiply, 2},
                                        {'/', FormulaKind::divide, 2}}};
constexpr int tightest = 3;

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

/// By precedence climbing. A character that is not ASCII is a mistake, so up to any mistake a byte
/// is a column.
class FormulaParser {
 public:
  FormulaParser(std::string_view text, const std::vector<std::string>& known,
                const std::string& field)
      : text_(text), known_(known), field_(field) {}

  FormulaRef whole() {
    FormulaRef formula = expression(1);
    if (skip_blanks() < text_.size()) expected("+, -, * or /");
    return formula;
  }

 private:
  [[noreturn]] void mistake(std::size_t at, std::string_view message,
                            const char* code = "bad_formula") const {
    refuse(code, field_, "column {}: {}", at + 1, message);
  }

  [[noreturn]] void expected(std::string_view wanted) const {
    if (at_ == text_.size()) mistake(at_, formatted("expected {}, but the formula ends", wanted));
    mistake(at_, formatted("expected {}, not \"{}\"", wanted, excerpt(text_.substr(at_), 16)));
  }

  void limit_depth(int depth, std::size_t at) const {
    if (depth <= Formula::deepest) return;
    mistake(at, formatted("over the limit of {} nested operations", Formula::deepest), "too_large");
  }

  [[nodiscard]] char current() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  std::size_t skip_blanks() {
    while (is_blank(current())) ++at_;
    return at_;
  }

  bool take(char sign) {
    skip_blanks();
    if (current() != sign) return false;
    ++at_;
    return true;
  }

  [[nodiscard]] FormulaRef operation(Formula formula, std::size_t at) const {
    for (const FormulaRef& each : formula.operands)
      formula.depth = std::max(formula.depth, each->depth + 1);
    limit_depth(formula.depth, at);
    return std::make_shared<Formula>(std::move(formula));
  }

  FormulaRef expression(int precedence) {
    if (precedence == tightest) return operand();
    FormulaRef left = expression(precedence + 1);
    while (true) {
      const std::size_t at = skip_blanks();
      const auto* infix = std::ranges::find(infixes, current(), &Infix::sign);
      if (infix == infixes.end() || infix->precedence != precedence) return left;
      ++at_;
      left = operation({.kind = infix->kind, .operands = {left, expression(precedence + 1)}}, at);
    }
  }

  FormulaRef operand() {
    limit_depth(nesting_++, skip_blanks());
    FormulaRef formula = unlimited_operand();
    --nesting_;
    return formula;
  }

  FormulaRef unlimited_operand() {
    const std::size_t start = at_;
    if (take('+')) return operand();
    if (take('-')) return operation({.kind = FormulaKind::negate, .operands = {operand()}}, start);
    if (take('(')) {
      FormulaRef inner = expression(1);
      if (!take(')')) expected(formatted("a ) for the ( of column {}", start + 1));
      return inner;
    }
    if (is_digit(current()) || current() == '.') return number();
    if (!is_letter(current())) expected("a number, a name or a (");
    while (is_letter(current()) || is_digit(current())) ++at_;
    const std::string word(text_.substr(start, at_ - start));
    return take('(') ? call(word, start) : name(word, start);
  }

  FormulaRef number() {
    const std::size_t start = at_;
    const std::string_view rest = text_.substr(at_);
    float value = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), value);
    if (error == std::errc::invalid_argument) expected("a number");
    const std::string word(rest.begin(), end);
    if (error != std::errc()) mistake(start, formatted("f32 cannot hold {}", excerpt(word)));
    at_ += word.size();
    return std::make_shared<Formula>(Formula{FormulaKind::number, word, value});
  }

  [[nodiscard]] FormulaRef name(const std::string& word, std::size_t start) const {
    if (contains(known_, word)) return std::make_shared<Formula>(Formula{FormulaKind::name, word});
    if (contains(texts(all_values<FormulaFunction>()), word))
      mistake(start, formatted("{0} is a function, as in {0}({1})", word, known_.front()));
    std::string_view advice;
    if (word == "acc") advice = "; with pairs, gate and up stand in its place";
    if (word == "gate" || word == "up") advice = "; gate and up need epilogue.pairs";
    mistake(start,
            formatted("unknown name {}; the nearest known one is {}{}", excerpt(word),
                      nearest_word(word, known_), advice),
            "unknown_name");
  }

  FormulaRef call(const std::string& word, std::size_t start) {
    const std::vector<FormulaFunction> all = all_values<FormulaFunction>();
    const auto function =
        std::ranges::find(all, word, [](FormulaFunction each) { return name_of(each); });
    if (function == all.end()) {
      mistake(start,
              formatted("unknown function {}; the nearest known one is {}", excerpt(word),
                        nearest_word(word, texts(all))),
              "unknown_name");
    }
    Formula formula{.kind = FormulaKind::call, .function = *function, .operands = {expression(1)}};
    while (take(',')) formula.operands.push_back(expression(1));
    if (!take(')')) expected(formatted("a comma, or a ) for the {} of column {}", word, start + 1));
    if (const int count = operand_count(*function); std::ssize(formula.operands) != count) {
      mistake(start, formatted("{} takes {} argument{}, not {}", word, count, count == 1 ? "" : "s",
                               formula.operands.size()));
    }
    return operation(std::move(formula), start);
  }

  std::string_view text_;
  const std::vector<std::string>& known_;
  const std::string& field_;
  std::size_t at_ = 0;
  int nesting_ = 0;
};

/// In brackets, if it binds less tightly than `least`.
std::string text_within(const Formula& formula, int least) {
  const auto operand = [&](std::size_t i, int precedence) {
    return text_within(*formula.operands[i], precedence);
  };
  if (formula.operands.empty()) return formula.word;
  if (formula.kind == FormulaKind::negate) return "-" + operand(0, tightest);
  if (formula.kind == FormulaKind::call) {
    return formatted(
        "{}({})", formula.function,
        join(texts(formula.operands, [](const FormulaRef& each) { return to_text(*each); }), ", "));
  }
  const Infix& infix = *std::ranges::find(infixes, formula.kind, &Infix::kind);
  const std::string text = formatted("{} {} {}", operand(0, infix.precedence), infix.sign,
                                     operand(1, infix.precedence + 1));
  return infix.precedence < least ? formatted("({})", text) : text;
}

}  // namespace

int operand_count(FormulaFunction function) {
  if (function == FormulaFunction::clamp) return 3;
  return function == FormulaFunction::min || function == FormulaFunction::max ? 2 : 1;
}

bool Formula::reads(std::string_view name) const {
  return (kind == Kind::name && word == name) ||
         std::ranges::any_of(operands, [&](const FormulaRef& each) { return each->reads(name); });
}

bool Formula::needs_special_functions() const {
  using enum FormulaFunction;
  return kind == Kind::divide ||
         (kind == Kind::call && !is_one_of(function, {min, max, clamp, abs, relu})) ||
         std::ranges::any_of(operands, &Formula::needs_special_functions);
}

FormulaRef parse_formula(std::string_view text, const std::vector<std::string>& known,
                         const std::string& field) {
  if (std::ssize(text) - std::ranges::count_if(text, is_blank) > Formula::longest)
    refuse("too_large", field, "over the limit of {} characters besides spaces", Formula::longest);
  return FormulaParser(text, known, field).whole();
}

std::string to_text(const Formula& formula) { return text_within(formula, 1); }

}  // namespace mmagen
