#include "sim/memory/register_file.hpp"

#include "sim/fault.hpp"

namespace mmagen::sim {

RegisterFile::RegisterFile(const Program& program)
    : program_(program), words_(offset(program.registers)), states_(as_size(program.registers)) {}

void RegisterFile::check(Slot slot, std::string_view verb) const {
  const State& state = states_[as_size(slot)];
  if (state.batch == 0 || (state.batch <= done_ && !state.is_result)) return;
  fault("{} is {} before {}", state.name, verb,
        state.batch <= done_ ? "a wait that names it" : "the wait for its wgmma");
}

Source RegisterFile::read(Slot slot) const {
  if (slot < 0) return {&program_.constants[as_size(~slot)], true};
  check(slot, "read");
  return {&words_[offset(slot)], false};
}

Registers RegisterFile::read(Slot first, int count) const {
  for (Slot slot = first; slot < first + count; ++slot) check(slot, "read");
  return {&words_[offset(first)], program_.lanes};
}

RegistersOf<Word> RegisterFile::write(Slot first, int count) {
  for (Slot slot = first; slot < first + count; ++slot) {
    check(slot, "written");
    states_[as_size(slot)].fences_before_write = fences_;
  }
  return {&words_[offset(first)], program_.lanes};
}

RegistersOf<Word> RegisterFile::lend(Slot first, int count, Stamp batch, std::string_view name,
                                     bool written) {
  for (Slot slot = first; slot < first + count; ++slot) {
    State& state = states_[as_size(slot)];
    if (state.fences_before_write == fences_)
      fault("no wgmma_fence comes between this wgmma and the last write to {}", name);
    if (state.is_result != written) check(slot, "used");
    state = {batch, written, state.fences_before_write, name};
  }
  return {&words_[offset(first)], program_.lanes};
}

void RegisterFile::finish_results(Slot first, int count) {
  for (Slot slot = first; slot < first + count; ++slot) {
    State& state = states_[as_size(slot)];
    if (state.batch <= done_) state.batch = 0;
  }
}

}  // namespace mmagen::sim
