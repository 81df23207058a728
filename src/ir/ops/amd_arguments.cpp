// The signatures are those of LLVM 22's IntrinsicsAMDGPU.td.
#include "ir/ops/amd_arguments.hpp"

#include <algorithm>
#include <array>

namespace mmagen::ir::ops {
namespace {

using Lane = Vector::Lane;
using Arguments = std::vector<IntrinsicArgument>;

IntrinsicArgument number(int value, Lane lane = Lane::i32) { return {"", Vector{lane}, value}; }
IntrinsicArgument flag(bool value) { return number(value ? 1 : 0, Lane::i1); }
IntrinsicArgument modifier(std::string name, Lane lane = Lane::i32) {
  return {std::move(name), Vector{lane}};
}

IntrinsicArgument format_of(Element type) {
  constexpr std::array in_order{Element::e4m3, Element::e5m2, Element::e2m3, Element::e3m2,
                                Element::e2m1};
  return number(static_cast<int>(std::ranges::find(in_order, type) - in_order.begin()));
}

/// Only the instructions that came with gfx950 and gfx1250 take bf16 as such; the others take i16.
Lane bf16_lane(const Instruction& instruction) {
  const Generation generation = instruction.target->generation;
  const bool new_in_cdna4 = generation == Generation::cdna4 && instruction.a.registers() == 4;
  return new_in_cdna4 || generation == Generation::gfx125 ? Lane::bf16 : Lane::i16;
}

Vector vector_of(const Instruction& instruction, Role role) {
  const Form& form = instruction.form;
  const Operand& operand = *instruction.operand(role);
  const int slots = operand.layout.slots();
  switch (operand.type) {
    case Element::f64: return {Lane::f64, slots};
    case Element::f32:
    case Element::tf32: return {Lane::f32, slots};
    case Element::s32: return {Lane::i32, slots};
    case Element::f16: return {Lane::f16, slots};
    case Element::bf16: return {bf16_lane(instruction), slots};
    default: break;
  }
  const bool input = role == Role::a || role == Role::b;
  // The builtins take a byte for each element, and LLVM drops what a narrower type leaves over.
  if (input && form.kind == Kind::f8f6f4) return {Lane::i32, slots / 4};
  const bool pair_is_scalar = !input || (form.family == Family::mfma && !is_sparse(form));
  if (pair_is_scalar && operand.registers() == 2) return {Lane::i64};
  return {Lane::i32, operand.registers()};
}

/// Collects the arguments of one instruction in order.
class Signature {
 public:
  explicit Signature(const Instruction& instruction)
      : instruction_(instruction), f_(instruction.form) {}

  Arguments mfma() {
    add({operand(Role::a), operand(Role::b), operand(Role::c)});
    if (is_sparse(f_)) {
      // abid is the selector as long as cbsz is 0.
      add({operand(Role::metadata), number(0), number(f_.selector)});
    } else if (f_.kind != Kind::f8f6f4) {
      add({modifier("cbsz"), modifier("abid"), modifier("blgp")});
    } else if (is_scaled(f_)) {
      add({format_of(f_.a), format_of(f_.b), modifier("byte_a"), operand(Role::scale_a),
           modifier("byte_b"), operand(Role::scale_b)});
    } else {
      // Two scales of constant 0 select the instruction that has none.
      add({format_of(f_.a), format_of(f_.b), number(0), number(0), number(0), number(0)});
    }
    return arguments_;
  }

  Arguments wmma() {
    const Generation generation = instruction_.target->generation;
    const bool gfx125 = generation == Generation::gfx125;
    add_input(Role::a, gfx125);
    add_input(Role::b, gfx125);
    const bool dense_floats = !is_sparse(f_) && !is_integer(f_.a);
    if (gfx125 && dense_floats) add({number(0, Lane::i16)});  // C is neither negated nor absolute.
    add({operand(Role::c)});
    if (is_sparse(f_)) add({operand(Role::metadata)});
    if (is_scaled(f_)) {
      add_scale("thread_a", Role::scale_a);
      add_scale("thread_b", Role::scale_b);
    }
    // Hints that the next instruction has the same A or B. The bare f8f6f4 and f4 have none.
    const bool has_reuse = is_scaled(f_) || (f_.kind == Kind::none && f_.a != Element::e2m1);
    if (gfx125 && has_reuse) add({flag(false), flag(false)});
    if (is_integer(f_.a)) add({flag(f_.satfinite)});
    if (!gfx125 && dense_floats && bits_of(f_.d) == 16) add_opsel(generation);
    return arguments_;
  }

 private:
  void add(const Arguments& more) { arguments_.insert(arguments_.end(), more.begin(), more.end()); }

  [[nodiscard]] IntrinsicArgument operand(Role role) const {
    return {std::string(name_of(role)), vector_of(instruction_, role)};
  }

  void add_input(Role role, bool can_negate) {
    const Element type = instruction_.operand(role)->type;
    if (f_.kind == Kind::f8f6f4) add({format_of(type)});
    if (is_integer(type)) add({flag(is_signed(type))});
    if (can_negate && bits_of(type) >= 16) add({flag(false)});
    add({operand(role)});
  }

  void add_scale(std::string selector, Role role) {
    const int format = instruction_.operand(role)->type == Element::ue4m3 ? 2 : 0;
    add({modifier(std::move(selector)), number(format), operand(role)});
  }

  /// RDNA4 fills both halves of a register, so its opsel is always 0.
  void add_opsel(Generation generation) {
    IntrinsicArgument unused = flag(false);
    unused.in_builtin = false;
    add({generation == Generation::rdna3 ? modifier("opsel", Lane::i1) : unused});
  }

  const Instruction& instruction_;
  const Form& f_;
  Arguments arguments_;
};

}  // namespace

Intrinsic amd_intrinsic(const Instruction& instruction) {
  Signature signature(instruction);
  // SWMMAC's D is C's registers, whatever type it has.
  const Role result = is_sparse(instruction.form) ? Role::c : Role::d;
  return {instruction.intrinsic, instruction.builtin,
          instruction.form.family == Family::mfma ? signature.mfma() : signature.wmma(),
          vector_of(instruction, result)};
}

bool needs_holding(const Instruction& instruction) {
  const Generation generation = instruction.target->generation;
  return generation == Generation::rdna3 ||
         (generation == Generation::cdna4 && is_scaled(instruction.form));
}

}  // namespace mmagen::ir::ops
