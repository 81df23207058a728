#include "kernels/gemm/register_inputs.hpp"

#include "ir/ops/memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/digits.hpp"
#include "plan/plane.hpp"
#include "support/error.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

RegisterInputs::RegisterInputs(Scope& b, const HopperConstants& c, const Value& rows)
    : b_(b),
      plan_(c.plan),
      registers_(b.declare(array_of(plan_.weights ? "weights" : "metadata", u32,
                                    plan_.input_registers(), Storage::variable),
                           0)) {
  const Value lane = ops::thread_index() % 32;
  if (!plan_.weights) {
    add_reader("metadata", 1, rows,
               walk(packed_metadata(plan_.mma).lane, lane, &Position::col) * 4);
    return;
  }
  const WeightExpander& expander = expander_.emplace(*plan_.weights);
  add_reader("codes", WeightFormat::chunk_words, rows, expander.offset_in_chunk(lane));
  if (plan_.weights->has_factors())
    add_reader("factors", plan_.weights->factor_registers(), rows, expander.offset_in_record(lane));
}

void RegisterInputs::add_reader(std::string_view name, int words, const Value& rows,
                                const Value& byte) {
  const Feed& feed = plan_.feed(name);
  readers_.push_back(
      {feed, words, b_.let("own_" + feed.name, feed.offset + rows * feed.box_bytes + byte)});
}

void RegisterInputs::fetch(Reader& reader, const Value& stage,
                           const std::function<void(const Registers&, const Value&)>& load) const {
  const Feed& feed = reader.feed;
  const int units = mmagen::ceil_div(plan_.tile_k, feed.unit_k);
  reader.fetched = b_.declare(array_of("fetched_" + feed.name, u32,
                                       units * plan_.strips() * reader.words, Storage::variable));
  b_.unrolled("unit", units, [&](const Value& unit) {
    Value byte = unit * (feed.unit_elements * feed.element_bytes);
    if (feed.boxes() > 1) byte = byte / feed.box_bytes * feed.panel_bytes() + byte % feed.box_bytes;
    b_.unrolled("strip", plan_.strips(), [&](const Value& strip) {
      load({reader.fetched, (unit * plan_.strips() + strip) * reader.words},
           stage + reader.own + byte + strip * (HopperPlan::warps_per_warpgroup * feed.box_bytes));
    });
  });
}

void RegisterInputs::fetch(const Value& stage) {
  for (Reader& reader : readers_) {
    fetch(reader, stage, [&](const Registers& into, const Value& address) {
      if (!expander_) return b_.assign(into.array[into.first], ops::load_shared(u32, address));
      &reader == &readers_.front() ? expander_->load_codes(b_, into, address)
                                   : expander_->load_factors(b_, into, address);
    });
  }
}

Registers RegisterInputs::fetched(const Reader& reader, const Value& strip,
                                  const Value& slice) const {
  const Value unit = slice / (reader.feed.unit_k / plan_.mma.form.k);
  return {reader.fetched, (unit * plan_.strips() + strip) * reader.words};
}

Value RegisterInputs::first_register(const Value& strip, const Value& slice) const {
  return (slice * plan_.strips() + strip) * plan_.slice_registers() % plan_.input_registers();
}

void RegisterInputs::fill(const Value& batch) const {
  b_.unrolled("i", plan_.batch_slices(), [&](const Value& i) {
    b_.unrolled("strip", plan_.strips(), [&](const Value& strip) {
      const Value slice = batch * plan_.batch_slices() + i;
      const Registers words = fetched(readers_.front(), strip, slice);
      if (expander_) {
        expander_->expand(
            b_, {registers_, first_register(strip, slice)}, words,
            slice % present(plan_.weights).chunk_slices(),
            readers_.size() > 1 ? fetched(readers_.back(), strip, slice) : Registers{});
        return;
      }
      b_.note("Past the packed data TMA brings zeros, which are no indices. None is below 4.");
      const Value least = hexadecimal(u32, 0x44444444);
      const Value word = b_.let("word", words.array[words.first]);
      b_.assign(registers_[first_register(strip, slice)], select(word < least, least, word));
    });
  });
}

std::vector<Value> RegisterInputs::of(int strip, const Value& slice) const {
  return elements_of(registers_, first_register(strip, slice), plan_.slice_registers());
}

}  // namespace mmagen::kernels
