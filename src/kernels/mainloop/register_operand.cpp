#include "kernels/mainloop/register_operand.hpp"

#include "ir/ops/memory.hpp"
#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/digits.hpp"
#include "plan/pack/sparse_format.hpp"
#include "plan/parts/warp_roles.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

RegisterOperand::RegisterOperand(const ConsumerParts& parts, const RegisterOperandPlan& plan,
                                 int batch_steps)
    : b_(parts.b),
      loop_(parts.plan),
      plan_(plan),
      batch_steps_(batch_steps),
      registers_(b_.declare(
          array_of(plan_.weights ? "weights" : "metadata", u32, plan_.registers, Storage::variable),
          0)) {
  const Value lane = ops::thread_index(Vendor::nvidia) % warp_threads;
  const Value& row_group = parts.warp.row_group;
  if (!plan_.weights) {
    add_reader(plan_.sources.front(), 1, row_group,
               walk(packed_metadata(loop_.mma).lane, lane, &Position::col) * 4);
    return;
  }
  const WeightExpander& expander = expander_.emplace(*plan_.weights);
  add_reader(plan_.sources.front(), WeightFormat::chunk_words, row_group,
             expander.offset_in_chunk(lane));
  if (plan_.sources.size() > 1)
    add_reader(plan_.sources.back(), plan_.weights->factor_registers(), row_group,
               expander.offset_in_record(lane));
}

void RegisterOperand::add_reader(const TmaLoadPlan& source, int words, const Value& row_group,
                                 const Value& byte) {
  readers_.push_back({source, words,
                      b_.let(formatted("own_{}", source.matrix),
                             source.offset + row_group * source.box_bytes + byte)});
}

int RegisterOperand::units_of(const Reader& reader) const {
  return mmagen::ceil_div(loop_.k_steps * loop_.mma.form.k, reader.source.unit_k);
}

void RegisterOperand::load(const Reader& reader, const Registers& into,
                           const Value& address) const {
  if (!expander_)
    return b_.assign(into.array[into.first], ops::load_shared(u32, address, Vendor::nvidia));
  &reader == &readers_.front() ? expander_->load_codes(b_, into, address)
                               : expander_->load_factors(b_, into, address);
}

void RegisterOperand::fetch(const Value& stage) {
  for (Reader& reader : readers_) {
    reader.fetched = b_.declare(array_of(formatted("fetched_{}", reader.source.matrix), u32,
                                         units_of(reader) * loop_.accumulator.atoms * reader.words,
                                         Storage::variable));
  }
  fetch_again(stage);
}

void RegisterOperand::fetch_again(const Value& stage) const {
  for (const Reader& reader : readers_) {
    const TmaLoadPlan& source = reader.source;
    b_.unrolled("unit", units_of(reader), [&](const Value& unit) {
      Value byte = unit * (source.unit_elements * source.element_bytes);
      if (source.boxes() > 1)
        byte = byte / source.box_bytes * source.panel_bytes() + byte % source.box_bytes;
      b_.unrolled("atom", loop_.accumulator.atoms, [&](const Value& atom) {
        load(reader, {reader.fetched, (unit * loop_.accumulator.atoms + atom) * reader.words},
             stage + reader.own + byte +
                 atom * (loop_.accumulator.warps_per_atom() * source.box_bytes));
      });
    });
  }
}

Registers RegisterOperand::fetched(const Reader& reader, const Value& atom,
                                   const Value& k_step) const {
  const Value unit = k_step / (reader.source.unit_k / loop_.mma.form.k);
  return {reader.fetched, (unit * loop_.accumulator.atoms + atom) * reader.words};
}

Value RegisterOperand::first_register(const Value& atom, const Value& k_step) const {
  return (k_step * loop_.accumulator.atoms + atom) * plan_.step_registers % plan_.registers;
}

void RegisterOperand::fill(const Value& batch) const {
  b_.unrolled("i", batch_steps_, [&](const Value& i) {
    b_.unrolled("atom", loop_.accumulator.atoms,
                [&](const Value& atom) { fill(atom, batch * batch_steps_ + i); });
  });
}

void RegisterOperand::fill(const Value& atom, const Value& k_step) const {
  const Registers words = fetched(readers_.front(), atom, k_step);
  if (expander_) {
    expander_->expand(b_, {registers_, first_register(atom, k_step)}, words,
                      k_step % present(plan_.weights).chunk_steps(),
                      readers_.size() > 1 ? fetched(readers_.back(), atom, k_step) : Registers{});
    return;
  }
  b_.note(
      "Past the packed data TMA gives zeros, which are not valid metadata: a valid nibble is "
      "at least 4.");
  const Value least = hexadecimal(u32, 0x44444444);
  const Value word = b_.let("word", words.array[words.first]);
  b_.assign(registers_[first_register(atom, k_step)], select(word < least, least, word));
}

Value RegisterOperand::scale(int atom, const Value& k_step, const Value& row) const {
  const Registers factors = fetched(readers_.back(), atom, k_step);
  return ops::bit_cast(f32, factors.array[factors.first + row]);
}

std::vector<Value> RegisterOperand::of(int atom, const Value& k_step) const {
  return elements_of(registers_, first_register(atom, k_step), plan_.step_registers);
}

}  // namespace mmagen::kernels
