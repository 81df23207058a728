#include "ir/verify.hpp"
#include "emit/cpp/code/expression.hpp"
#include "ir/ops/host.hpp"
#include "ir/ops/shared_memory.hpp"
#include "testing.hpp"

namespace mmagen::testing {
namespace {

using namespace ir;

std::string complaint_about(const std::function<void(Builder&, const Value&)>& body) {
  Builder b({.name = "f"});
  body(b, b.parameter("n", Scalar::i32));
  return failure_of([&] { verify(*b.finish()); }).second;
}

TEST_CASE("the verifier finds what no emitter could print") {
  const auto index_registers = [](bool unrolled) {
    return complaint_about([&](Builder& b, const Value&) {
      const Value acc = b.declare(array_of("acc", Scalar::u32, 4, Storage::variable));
      const auto body = [&](const Value& i) { b.assign(acc[b.let("twice", i * 2)], 0); };
      unrolled ? b.unrolled("i", 2, body) : b.loop("i", {.end = 2}, body);
    });
  };
  CHECK(index_registers(true).empty());
  CHECK(has(index_registers(false), "acc needs a constant index"));
  CHECK(has(complaint_about([](Builder& b, const Value& n) { b.assign(n, 1); }),
            "n is not writable"));
  CHECK(has(complaint_about([](Builder& b, const Value& n) { b.let("n", n + 1); }),
            "n is declared twice"));
  CHECK(has(complaint_about([](Builder& b, const Value& n) { b.run(ops::wait_for_stores(), {n}); }),
            "pending must be constant"));
  CHECK(has(complaint_about(
                [](Builder& b, const Value&) { b.let("count", ops::count_multiprocessors()); }),
            "cannot be called here"));
  CHECK(has(complaint_about([](Builder& b, const Value& n) {
              Value inner;
              b.when(n > 0, [&] { inner = b.let("inner", n + 1); });
              b.let("outer", inner + 1);
            }),
            "inner is out of scope"));
  CHECK(has(complaint_about(
                [](Builder& b, const Value& n) { b.let("sum", n + constant("kernel::n", 4)); }),
            "n is hidden by a local"));
  CHECK(
      has(complaint_about([](Builder& b, const Value&) { b.run(Builder({.name = "n"}).finish()); }),
          "n is hidden by a local"));
}

TEST_CASE("expressions print with the brackets and types that they need") {
  Builder b({.name = "f"});
  const Value x = b.parameter("x", Scalar::i32);
  const Value y = b.parameter("y", Scalar::u32);
  const auto text = [](const Value& value) { return cpp::expression_text(value); };
  CHECK(text((x + 0) * 1 / 1 + y % 1) == "x");
  CHECK(text(x - (x - 1)) == "x - (x - 1)");
  CHECK(text(x / (x * 2) + (x + 1) * 3) == "x / (x * 2) + (x + 1) * 3");
  CHECK(text((y + 1) << (x % 2)) == "(y + 1) << (x % 2)");
  CHECK(text(x * literal(Scalar::i64, 4)) == "int64_t(x) * 4");
  CHECK(text(!(x < 2) || (x > 3 && x < 9)) == "!(x < 2) || (x > 3 && x < 9)");
  CHECK(text(ceil_div(Value(10), 4)) == "3");
  const Value yes = literal(Scalar::boolean, 1);
  CHECK(text(select(!yes, 2, x)) == "x");
  CHECK(text(select(yes, x, literal(Scalar::i64, 0)) * 4) == "int64_t(x) * 4");
  CHECK(text(x < 2 || yes) == "true");
  CHECK(text(x < 2 && !yes) == "false");
  CHECK(evaluate(literal(Scalar::u32, 0) - 1) == 0xffffffff);
}

TEST_CASE("a long line breaks at the operator that binds least") {
  const std::string name(40, 'x');
  cpp::Writer out;
  out.line(formatted("return {0} > 0 && {0} + (1 + 2) * {0};", name));
  CHECK(split(out.text(), "\n").front() == formatted("return {} > 0 &&", name));
}

}  // namespace
}  // namespace mmagen::testing
