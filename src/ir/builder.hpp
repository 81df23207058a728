// Builds one function, statement by statement.
#pragma once

#include <functional>
#include <string>

#include "ir/value.hpp"

namespace mmagen::ir {

Variable array_of(std::string name, Scalar type, int count, Storage storage = Storage::value);
Variable fragment_of(std::string name, const FragmentRef& type, Storage storage = Storage::value);
/// A template argument, 0 by default.
Variable immediate(std::string name, Scalar type = Scalar::i32);

/// A function that is one target operation.
FunctionRef operation(std::string name, std::string summary, Type result,
                      const std::vector<Variable>& parameters, Operation definition);

class Builder {
 public:
  using Body = std::function<void()>;
  using LoopBody = std::function<void(const Value&)>;
  struct Range {
    Value begin = 0;
    Value end;
    Value step = 1;
  };

  /// `header` is a function without parameters or a body.
  explicit Builder(Function header) : function_(std::move(header)) {}

  Value parameter(Variable variable);
  Value parameter(std::string name, Type type) { return parameter({std::move(name), type}); }

  /// Names a value. A literal or a variable needs no second name, and is returned as it is.
  Value let(std::string name, const Value& value);
  Value variable(std::string name, const Value& initial);
  Value declare(Variable variable, const Value& initial = {});
  void assign(const Value& place, const Value& value);
  /// Calls a function for its effects.
  void run(const FunctionRef& callee, std::vector<Value> arguments = {});
  void loop(std::string counter, const Range& range, const LoopBody& body);
  /// A loop from 0 whose counter may index registers. A count of 1 gives just the body.
  void unrolled(std::string counter, const Value& count, const LoopBody& body);
  void when(const Value& condition, const Body& then, const Body& otherwise = {});
  void give(const Value& result = {});
  void note(std::string text);
  void blank_line() { note(""); }

  FunctionRef finish() { return std::make_shared<Function>(take()); }

 protected:
  /// The finished function, for a builder that adds to it.
  Function take();

 private:
  Block nested(const Body& body);
  void add_loop(std::string counter, const Range& range, bool unroll, const LoopBody& body);

  Function function_;
  Block block_;
};

}  // namespace mmagen::ir
