#include "plan/parts/interleaved/issue_order.hpp"

#include <algorithm>
#include <map>

#include "plan/parts/interleaved/slots.hpp"
#include "support/arithmetic.hpp"

namespace mmagen {
namespace {

using namespace issue;

/// The products that hide the latency of a read from LDS.
constexpr int read_latency = 8;
/// The products between two that add to one accumulator, so that the second does not wait.
constexpr int product_latency = 4;
constexpr int rolling_strip = 2;  ///< In instructions.

bool is_on_longer_side(const WarpMmaPlan& warp, const OperandPath& path) {
  return path.staged.is_of_b() == (warp.across > warp.down);
}

/// Whether a wave holds only two strips of these fragments at a time, to save registers. The
/// barrier then comes late in a k-block, which leaves no time for writes from registers.
bool rolls(const WarpMmaPlan& warp, const OperandPath& path) {
  return is_on_longer_side(warp, path) && path.copy.is_asynchronous() &&
         path.staged.content == Content::operand &&
         path.fragments.instructions > 2 * rolling_strip &&
         path.fragments.instructions * path.fragments.registers > 32;
}

/// One `strip` of the longer side after another meets all of the shorter. Each fragment then has
/// many products to hide its read before its next use.
std::vector<Product> products_in_order(const MainloopPlan& mainloop, const WarpMmaPlan& warp,
                                       int strip) {
  const bool is_tall = warp.down >= warp.across;
  const int shorter = std::min(warp.down, warp.across);
  const int longer = std::max(warp.down, warp.across);
  const int width = ceil_div(product_latency, strip);
  std::vector<Product> all;
  const auto add_block = [&](int k_step, int first_own, int first_other) {
    for (int other = first_other; other < std::min(first_other + width, shorter); ++other) {
      for (int own = first_own; own < std::min(first_own + strip, longer); ++own)
        all.push_back(is_tall ? Product{k_step, own, other} : Product{k_step, other, own});
    }
  };
  for (int k_step = 0; k_step < mainloop.k_steps; k_step += warp.steps_together()) {
    for (int own = 0; own < longer; own += strip) {
      for (int other = 0; other < shorter; other += width) {
        for (int step = 0; step < warp.steps_together(); ++step)
          add_block(k_step + step, own, other);
      }
    }
  }
  return all;
}

/// The reads during a k-block's last group of k-steps are the next k-block's, so that group has the
/// barriers.
class IssuePlanner {
 public:
  IssuePlanner(const MainloopPlan& mainloop, const std::vector<OperandPath>& operands)
      : mainloop_(mainloop), operands_(operands) {
    for (std::size_t i = 0; i < operands.size(); ++i)
      (operands[i].copy.uses_buffer() ? buffers_ : scales_).push_back(i);
    // The shallowest ring's loads are needed first.
    std::ranges::stable_sort(buffers_, {}, [&](std::size_t i) { return stages_of(i); });
  }

  IssueOrder plan() && {
    find_reads();
    load_in_prologue(scales_, 1);
    operands_.front().copy.is_asynchronous() ? plan_direct_loads() : plan_loads_through_registers();
    for (int slot = 0; slot <= end_; ++slot) {
      for (const Issue& each : slots_.at(slot)) {
        order_.k_block.push_back(each);
        // In the loop's order, or the compiler's wait at the loop's head would be for all of them.
        if (const auto* read = std::get_if<Read>(&each);
            read != nullptr && read->k_step == mainloop_.k_steps)
          order_.prologue.push_back(each);
      }
      if (slot < end_) add_product(slot);
    }
    return std::move(order_);
  }

 private:
  using Operands = std::vector<std::size_t>;
  struct WantedRead {
    Read read;
    int needed;  ///< The slot of the first product that takes it.
  };

  [[nodiscard]] int stages_of(std::size_t operand) const {
    return operands_[operand].staged.stages;
  }
  [[nodiscard]] const Product& product(int slot) const {
    return products_[static_cast<std::size_t>(slot)];
  }
  [[nodiscard]] bool expands(int slot) const {
    return warp_.weights && product(slot).across == 0 &&
           product(slot).k_step % warp_.steps_together() == 0;
  }

  [[nodiscard]] std::vector<Write> chunks_of(const Operands& operands) const {
    std::vector<Write> chunks;
    for (const std::size_t operand : operands) {
      const OperandPath& path = operands_[operand];
      for (int i = 0; i < (path.copy.uses_buffer() ? path.chunks() : 1); ++i)
        chunks.push_back({operand, i});
    }
    return chunks;
  }

  void load_in_prologue(const Operands& operands, int ahead) {
    for (const auto& [operand, chunk] : chunks_of(operands)) {
      if (chunk == 0) order_.prologue.emplace_back(Describe{operand, ahead});
      order_.prologue.emplace_back(Load{operand, ahead, chunk});
    }
  }

  /// Somewhere in the same pass, up to the slot of the first load.
  void describe(std::size_t operand, int ahead, int first_load) {
    constexpr int instructions = 3;
    const int start = first_load > end_ ? end_ + 1 : 1;
    const int slot = slots_.find(std::min(std::max(first_load - 8, start), first_load), first_load,
                                 instructions);
    slots_.add(slot, Describe{operand, ahead}, instructions);
  }

  void add_to_both(int slot, const Issue& each, int instructions) {
    order_.prologue.push_back(each);
    slots_.add(slot, each, instructions);
  }

  void find_reads() {
    for (std::size_t operand = 0; operand < operands_.size(); ++operand) {
      const auto& [copy, staged, fragments] = operands_[operand];
      if (fragments.instructions == 0) continue;
      // The first and last slot of each fragment's use, by its first k-step and its instruction.
      std::map<std::pair<int, int>, std::pair<int, int>> uses;
      for (int slot = 0; slot < end_; ++slot) {
        if (staged.content != Content::operand && !expands(slot)) continue;
        const auto& [k_step, down, across] = product(slot);
        const std::pair fragment{k_step - k_step % fragments.steps_per_load,
                                 staged.is_of_b() ? across : down};
        uses.try_emplace(fragment, slot, slot).first->second.second = slot;
      }
      for (const auto& [fragment, slots] : uses) {
        const int next = fragment.first + fragments.steps_per_load;
        const int needed = uses.at({next % mainloop_.k_steps, fragment.second}).first +
                           next / mainloop_.k_steps * end_;
        const int lead = rolls(warp_, operands_[operand])
                             ? strip_ * std::min(warp_.down, warp_.across) * warp_.steps_together()
                             : end_;
        reads_.emplace(std::max(slots.second + 1, needed - lead),
                       WantedRead{{operand, next, fragment.second}, needed});
      }
    }
  }

  /// Those of this k-block, or of the next, which can be read from the slot `filled` on. Each is
  /// issued well before the barrier that frees its stage.
  void place_reads(bool of_next, int freed, int filled) {
    const int last = (of_next ? end_ + freed : freed) - read_latency / 2;
    for (auto [free_from, wanted] : reads_) {
      auto& [read, needed] = wanted;
      if ((read.k_step == mainloop_.k_steps) != of_next) continue;
      const FragmentPlan& fragments = operands_[read.operand].fragments;
      const int instructions = ceil_div(4 * fragments.registers, fragments.access.bytes);
      const int slot = slots_.find(std::max(free_from, of_next ? filled : 0),
                                   std::min(needed - read_latency, last), instructions);
      if (slot > end_) read.k_step = 0;
      slots_.add(slot, read, instructions);
    }
  }

  /// One barrier frees the only stage, and a second shows it full again. Each chunk's load follows
  /// its write, and so has a whole k-block to arrive.
  void plan_loads_through_registers() {
    const int freed = end_ - group_ + group_ / 16;
    const int filled = end_ - group_ + group_ * 5 / 8;
    place_reads(/*of_next=*/false, freed, filled);
    load_in_prologue(buffers_, 1);
    slots_.add(freed, Priority{1}, 1);
    slots_.add(freed, Barrier{}, 2);
    for (const std::size_t operand : buffers_) {
      order_.prologue.emplace_back(Describe{operand, 2});
      describe(operand, 2, freed);
    }
    Operands all = scales_;
    all.insert(all.end(), buffers_.begin(), buffers_.end());
    const std::vector<Write> writes = chunks_of(all);
    const int halves = 2 * static_cast<int>(writes.size());
    for (int half = 0; const Write& write : writes) {
      add_to_both(freed + (filled - freed) * ++half / (halves + 1), write, 2);
      add_to_both(freed + (filled - freed) * ++half / (halves + 1),
                  Load{write.operand, 2, write.chunk}, 1);
    }
    add_to_both(filled, Barrier{}, 2);
    slots_.add(filled, Priority{0}, 1);
    place_reads(/*of_next=*/true, freed, filled);
  }

  /// One barrier shows the next stage full and frees this one. The loads that the next barrier
  /// waits for follow it soon, and the others are spread over the rest of a pass.
  void plan_direct_loads() {
    int freed = end_ - group_ + group_ / 4;
    for (const auto& [free_from, wanted] : reads_) {
      const int slot = free_from - (wanted.read.k_step == mainloop_.k_steps ? end_ : 0);
      if (rolls_) freed = std::max(freed, std::min(slot + read_latency / 2, end_));
    }
    place_reads(/*of_next=*/false, freed, freed);
    for (int period = 1 - stages_of(buffers_.back()); period < 0; ++period) {
      for (const std::size_t operand : buffers_) {
        if (const int ahead = period + stages_of(operand); ahead > 0)
          load_in_prologue({operand}, ahead);
      }
    }
    slots_.add(std::max(freed - 1, 0), Priority{1}, 1);
    for (const std::size_t operand : scales_) add_to_both(freed, Write{operand}, 2);
    add_to_both(freed, WaitForLoads{pending_loads(operands_)}, 1);
    add_to_both(freed, Barrier{}, 2);
    for (const std::size_t operand : scales_) add_to_both(freed, Load{operand, 2}, 1);
    place_reads(/*of_next=*/true, freed, freed);
    order_.is_unrolled = end_ < 64 && scales_.empty();

    const auto deep =
        std::ranges::find_if(buffers_, [&](std::size_t i) { return stages_of(i) > 2; });
    const int urgent_end =
        spread_loads({buffers_.begin(), deep}, freed, std::min(freed + end_ / 4, end_));
    slots_.add(slots_.find(urgent_end, end_, 1), Priority{0}, 1);
    // Keeping to one pass of the loop saves a second descriptor.
    const bool fits_in_this = end_ - urgent_end >= freed - 1;
    spread_loads({deep, buffers_.end()}, fits_in_this ? urgent_end : end_ + 1 + freed / 5,
                 fits_in_this ? end_ : end_ + freed - 1);
  }

  /// The loads of one ring precede those of the next, as `pending_loads` counts on. Gives the slot
  /// of the last.
  int spread_loads(const Operands& operands, int begin, int end) {
    constexpr int instructions = 3;  // With m0 and its wait.
    const bool is_next_pass = begin > end_;
    const std::vector<Write> chunks = chunks_of(operands);
    const int count = static_cast<int>(chunks.size());
    int slot = begin;
    for (int i = 0; const auto& [operand, chunk] : chunks) {
      const int earliest = std::max(begin + (end - begin) * i / count, slot);
      const int latest = std::min(begin + ceil_div((end - begin) * ++i, count) + 1, end);
      slot = slots_.find(earliest, latest, instructions);
      const int ahead = stages_of(operand) - (is_next_pass ? 1 : 0);
      if (chunk == 0) describe(operand, ahead, slot);
      slots_.add(slot, Load{operand, ahead, chunk}, instructions);
    }
    for (const std::size_t operand : is_next_pass ? Operands() : operands)
      load_in_prologue({operand}, stages_of(operand));
    return slot;
  }

  void add_product(int slot) {
    const Product& own = product(slot);
    if (expands(slot))
      order_.k_block.emplace_back(Expansion{own.k_step / warp_.steps_together(), own.down});
    order_.k_block.emplace_back(own);
    const int interval = mainloop_.promotion_k / mainloop_.mma.form.k * warp_.down * warp_.across;
    if (warp_.scales_partial_sums && (slot + 1) % interval == 0)
      order_.k_block.emplace_back(Promotion{own.k_step});
  }

  const MainloopPlan& mainloop_;
  const std::vector<OperandPath>& operands_;
  const WarpMmaPlan& warp_ = std::get<WarpMmaPlan>(mainloop_.kind);
  bool rolls_ =
      std::ranges::any_of(operands_, [&](const OperandPath& path) { return rolls(warp_, path); });
  int strip_ = rolls_ ? rolling_strip : ceil_div(std::max(warp_.down, warp_.across), 2);
  std::vector<Product> products_ = products_in_order(mainloop_, warp_, strip_);
  int end_ = static_cast<int>(products_.size());
  int group_ = warp_.down * warp_.across * warp_.steps_together();
  Operands buffers_;
  Operands scales_;
  std::multimap<int, WantedRead> reads_;  ///< By the first slot that each may take.
  IssueSlots slots_{end_};
  IssueOrder order_;
};

}  // namespace

IssueOrder plan_issue_order(const MainloopPlan& mainloop,
                            const std::vector<OperandPath>& operands) {
  return IssuePlanner(mainloop, operands).plan();
}

int live_fragments(const MainloopPlan& mainloop, const OperandPath& path) {
  return rolls(std::get<WarpMmaPlan>(mainloop.kind), path) ? 2 * rolling_strip + 1
                                                           : path.fragments.instructions;
}

int pending_loads(const std::vector<OperandPath>& operands) {
  int fewest = operands.front().staged.stages;
  for (const OperandPath& path : operands) {
    if (path.copy.is_asynchronous()) fewest = std::min(fewest, path.staged.stages);
  }
  // The shallowest ring's next k-block was asked for `fewest - 1` barriers ago.
  int count = 0;
  for (const OperandPath& path : operands) {
    if (path.copy.is_asynchronous())
      count += path.chunks() * (fewest - (path.staged.stages > fewest ? 1 : 2));
  }
  return count;
}

}  // namespace mmagen
