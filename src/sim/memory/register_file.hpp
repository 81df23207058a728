// A warp's registers, and which of them a running wgmma holds.
#pragma once

#include <string_view>
#include <vector>

#include "sim/ordering/timeline.hpp"
#include "sim/program.hpp"

namespace mmagen::sim {

class RegisterFile {
 public:
  explicit RegisterFile(const Program& program);

  /// Each faults if a wgmma holds one of the `count` registers.
  [[nodiscard]] Source read(Slot slot) const;
  [[nodiscard]] Registers read(Slot first, int count) const;
  RegistersOf<Word> write(Slot first, int count = 1);

  /// Locks registers for a wgmma of the commit group `batch`. Faults unless wgmma.fence has
  /// followed their last write.
  RegistersOf<Word> lend(Slot first, int count, Stamp batch, std::string_view name, bool written);
  void fence() { ++fences_; }
  /// Unlocks the inputs of the commit groups up to `done`.
  void finish_batches(Stamp done) { done_ = done; }
  /// Unlocks their accumulators among these registers. A wait must name an accumulator: the
  /// compiler may move a use across one that does not.
  void finish_results(Slot first, int count);

 private:
  struct State {
    Stamp batch = 0;  ///< Of the last wgmma that had it; 0 once that is known to be over.
    bool is_result = false;
    int fences_before_write = 0;
    std::string_view name;
  };
  void check(Slot slot, std::string_view verb) const;
  [[nodiscard]] std::size_t offset(Slot slot) const { return as_size(slot * program_.lanes); }

  const Program& program_;
  std::vector<Word> words_;
  std::vector<State> states_;
  Stamp done_ = 0;
  int fences_ = 0;
};

}  // namespace mmagen::sim
