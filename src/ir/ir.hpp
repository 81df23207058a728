// The kernel IR: structured, typed and close to C, so that it prints as readable source.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "catalog/instruction.hpp"
#include "ir/operation.hpp"
#include "ir/type.hpp"

namespace mmagen::ir {

struct Expression;
struct Fragment;
struct Function;
struct Variable;
using FragmentRef = std::shared_ptr<const Fragment>;
using FunctionRef = std::shared_ptr<const Function>;
using VariableRef = std::shared_ptr<const Variable>;

/// An immutable expression. An integer converts to one, and takes the type of what it meets.
class Value {
 public:
  Value() = default;
  Value(std::int64_t literal);                          // NOLINT(*-explicit-*)
  Value(int literal) : Value(std::int64_t{literal}) {}  // NOLINT(*-explicit-*)
  explicit Value(Expression expression);

  explicit operator bool() const { return expression_ != nullptr; }
  const Expression* operator->() const { return expression_.get(); }
  [[nodiscard]] Type type() const;
  /// The node, if it is of this kind.
  template <class Node>
  [[nodiscard]] const Node* as() const;
  /// The variable that the value names, or null.
  [[nodiscard]] const Variable* variable() const;
  /// An element of an array, of a fragment's registers, or behind a pointer.
  Value operator[](const Value& index) const;

 private:
  std::shared_ptr<const Expression> expression_;
};

enum class Storage : std::uint8_t {
  value,      ///< Set once. As an array parameter: read but not written.
  variable,   ///< May be assigned. As a parameter: read and written by reference.
  output,     ///< A parameter that is written before it is read.
  immediate,  ///< A parameter known at compile time: a template argument.
  constant,   ///< Named in the module or, as `owner::name`, in a kernel's namespace.
  shared,     ///< One for the whole CTA, in shared memory.
  field,      ///< A field of the launcher's arguments.
};

struct Variable {
  std::string name;
  Type type;  ///< Of one element, for an array.
  Storage storage = Storage::value;
  int count = 0;         ///< Of an array; 0 for a scalar.
  FragmentRef fragment;  ///< Set if the array is a fragment's.
  Value value;           ///< Of a constant, or an immediate's default.
  std::string note;      ///< For a constant or a field.

  [[nodiscard]] bool is_written() const {
    return storage == Storage::variable || storage == Storage::output;
  }
};

enum class BinaryOp : std::uint8_t {
  multiply,
  divide,
  remainder,
  add,
  subtract,
  shift_left,
  shift_right,
  less,
  less_equal,
  greater,
  greater_equal,
  equal,
  not_equal,
  bit_and,
  bit_xor,
  bit_or,
  logical_and,
  logical_or,
};
constexpr auto spellings(BinaryOp /*tag*/) {
  return names("*", "/", "%", "+", "-", "<<", ">>", "<", "<=", ">", ">=", "==", "!=", "&", "^", "|",
               "&&", "||");
}
constexpr bool is_comparison(BinaryOp op) {
  using enum BinaryOp;
  switch (op) {
    case less:
    case less_equal:
    case greater:
    case greater_equal:
    case equal:
    case not_equal: return true;
    case multiply:
    case divide:
    case remainder:
    case add:
    case subtract:
    case shift_left:
    case shift_right:
    case bit_and:
    case bit_xor:
    case bit_or:
    case logical_and:
    case logical_or: return false;
  }
  return false;
}

struct Literal {
  std::int64_t value = 0;  ///< Of an f32 or an f64, its bits.
  bool hexadecimal = false;
};
struct Read {
  VariableRef variable;
};
struct Index {
  Value base;
  Value index;
};
/// Both sides have one type, except a pointer and its offset. Neither side of a logical operator
/// has effects, so a reader may evaluate both. Each f32 or f64 operation rounds to nearest by
/// itself: none is contracted into an fma.
struct Binary {
  BinaryOp op;
  Value left;
  Value right;
};
struct Not {
  Value operand;
};
/// Like a logical operator, it may evaluate both sides.
struct Select {
  Value condition;
  Value if_true;
  Value if_false;
};
/// Between numbers, as in C, or from a pointer to a pointer or an integer.
struct Cast {
  Value operand;
  bool implicit = false;  ///< C converts the same way unasked.
};
struct Call {
  FunctionRef callee;
  std::vector<Value> arguments;  ///< One for each parameter, immediates included.
};
/// A kernel, as the argument of a host operation.
struct KernelName {
  FunctionRef kernel;
};

struct Expression {
  Type type;
  std::variant<Literal, Read, Index, Binary, Not, Select, Cast, Call, KernelName> node;
};

template <class Node>
const Node* Value::as() const {
  return std::get_if<Node>(&expression_->node);
}

struct Statement;
using Block = std::vector<Statement>;

/// The only initial value that an array may have is 0, for every element.
struct Declare {
  VariableRef variable;
  Value initial;
};
struct Assign {
  Value place;
  Value value;
};
struct Evaluate {
  Value call;
};
struct Loop {
  VariableRef counter;
  Value begin;
  Value end;
  Value step;
  bool unrolled = false;  ///< Its counter is a constant in each copy, so it may index registers.
  Block body;
};
struct If {
  Value condition;
  Block then;
  Block otherwise;
};
struct Return {
  Value value;
};
/// A comment for the reader of the output; if empty, a blank line.
struct Note {
  std::string text;
};

struct Statement {
  std::variant<Declare, Assign, Evaluate, Loop, If, Return, Note> node;
};

enum class Side : std::uint8_t { device, host, both, kernel };

/// Constant expressions.
struct LaunchShape {
  Value threads;
  Value cluster = 1;       ///< CTAs in a cluster.
  Value shared_bytes = 0;  ///< Dynamic shared memory.
  int least_waves = 1;     ///< On AMD: the registers must leave room for so many on a SIMD.
};

struct Function {
  std::string name;
  std::string summary;
  Side side = Side::device;
  Type result;
  std::vector<VariableRef> parameters;
  Block body;
  std::optional<Operation> operation;  ///< In place of a body.
  LaunchShape launch;                  ///< Of a kernel.
  std::string owner;                   ///< The fragment type or kernel namespace that it is in.

  /// Tells overloads apart.
  [[nodiscard]] std::string signature() const;
};

/// The type of one operand: a lane's registers, or a whole tile in shared memory.
struct Fragment {
  std::string name;
  Operand operand;
  /// Fragments with equal operands and equal identities are one type.
  std::string identity;
  /// From (slot, lane): `row`, `col`, `block` and `holds`. None for opaque or shared operands.
  std::vector<FunctionRef> maps;
};

/// What a launcher returns. The numbers are part of the generated API.
enum class Status : std::uint8_t {
  ok = 0,
  null_argument = 1,
  wrong_size = 2,
  short_stride = 3,
  unaligned = 4,
  wrong_device = 5,
  launch_failed = 6,
};
constexpr auto spellings(Status /*tag*/) {
  return names("ok", "null_argument", "wrong_size", "short_stride", "unaligned", "wrong_device",
               "launch_failed");
}
std::string_view explanation(Status status);

/// Host functions over one struct of arguments.
struct Launcher {
  std::vector<VariableRef> fields;
  FunctionRef launch;  ///< Takes a stream and returns a Status.
  FunctionRef workspace_bytes;
  /// Further entry points, `NAME_` and their names. One that reads a field takes the arguments
  /// before its own parameters. Each returns a Status, as an i32, or a size in bytes, as a u64.
  std::vector<FunctionRef> others;
};

/// What one spec becomes on one target. It lists what users call; `contents` finds the rest.
struct Module {
  std::string name;
  std::string summary;
  const Target* target = nullptr;
  Version min_ptx;
  int wave = 32;
  std::vector<VariableRef> constants;
  /// A name and its type; c_frag and d_frag often share one.
  std::vector<std::pair<std::string, FragmentRef>> fragments;
  std::vector<FunctionRef> functions;
  std::vector<FunctionRef> kernels;
  std::optional<Launcher> launcher;
};

}  // namespace mmagen::ir
