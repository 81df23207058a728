// Weights that expand to bytes, with promotion. A *turn* is one atom's promotion interval. Where
// registers hold two arrays of partial sums, each turn is promoted while wgmma runs the next. With
// one, each half of a turn is expanded while wgmma runs the half before, so that only promotion
// lies between two turns. A stage's codes are fetched during the last turn of the stage before.
#include "ir/ops/matrix.hpp"
#include "ir/ops/numbers.hpp"
#include "kernels/mainloop/interval_scales.hpp"
#include "kernels/mainloop/wgmma_operands.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

class WithExpansion : public RingMainloop {
 public:
  explicit WithExpansion(ConsumerParts parts) : parts_(std::move(parts)) {}

  [[nodiscard]] bool looks_ahead() const override { return true; }
  void look_at_first_stage() override {
    operands_.fetch();
    expand(0, 0, 0, steps_ahead_);
  }

  void begin_tile() override {
    partials_.clear();
    for (const char* name : wgmma_.partial_arrays == 1 ? std::vector{"partial"}
                                                       : std::vector{"even_sums", "odd_sums"}) {
      partials_.push_back(b_.declare(array_of(name, register_for(plan_.mma.form.d),
                                              plan_.accumulator.registers, Storage::variable),
                                     0));
    }
  }

  void multiply(const Accumulator& accumulator, const KBlock& k_block) override {
    operands_.describe_stage();
    has_next_ = k_block.has_next;
    b_.note("Weights are multiplied unscaled. Each interval's sums are then added in f32.");
    partials_.size() == 1 ? take_turns(accumulator) : overlap_turns(accumulator);
  }

 private:
  struct Turn {
    Value partial;
    Value acc;
    int atom = 0;
    Value interval;
    std::string prefix;  ///< Of its locals.
  };

  [[nodiscard]] int intervals() const { return plan_.k_steps / wgmma_.batch_steps; }

  void take_turns(const Accumulator& accumulator) const {
    b_.unrolled("interval", intervals(), [&](const Value& interval) {
      for (int atom = 0; const Value& acc : accumulator) {
        const Turn turn{partials_.front(), acc, atom, interval, atom == 0 ? "" : "lower_"};
        ++atom;
        const bool ends_interval = atom == atoms_;
        issue(turn, turn.atom == 0 ? accumulator.back() : accumulator.front());
        finish(turn, 0, interval == intervals() - 1 && literal(boolean, ends_interval ? 1 : 0),
               [&] {
                 if (steps_ahead_ != 0) operands_.wait({}, 1);
                 expand(atom % atoms_, ends_interval ? (interval + 1) % intervals() : interval, 0,
                        steps_ahead_);
               });
      }
    });
  }

  void overlap_turns(const Accumulator& accumulator) const {
    const int rounds = intervals() * atoms_ / 2;
    const Value no = literal(boolean, 0);
    const auto odd_turn = [&](const Value& round) {
      return Turn{partials_.back(), accumulator.back(), atoms_ - 1,
                  atoms_ == 1 ? round * 2 + 1 : round, "odd_"};
    };
    b_.unrolled("round", rounds, [&](const Value& round) {
      const Turn even{partials_.front(), accumulator.front(), 0, round * (2 / atoms_), "even_"};
      issue(even, even.acc);
      b_.when(round > 0, [&] { finish(odd_turn(round - 1), 1, no); });
      issue(odd_turn(round), accumulator.back());
      finish(even, 1, no);
    });
    finish(odd_turn(rounds - 1), 0, literal(boolean, 1));
  }

  /// So many k-steps of an interval, from its `first` on.
  void expand(int atom, const Value& interval, const Value& first, int count) const {
    if (count == 0) return;
    b_.unrolled("i", count, [&](const Value& i) {
      operands_.registers().fill(atom, interval * wgmma_.batch_steps + first + i);
    });
  }

  void issue(const Turn& turn, const Value& promoted) const {
    const int steps = wgmma_.batch_steps;
    if (steps_ahead_ == 0) {
      b_.unrolled("step", steps, [&](const Value& step) {
        expand(turn.atom, turn.interval, step, 1);
        issue(turn, promoted, step, 1);
      });
    } else {
      issue(turn, promoted, 0, steps_ahead_);
      b_.run(ops::wgmma_commit());
      expand(turn.atom, turn.interval, steps_ahead_, steps - steps_ahead_);
      issue(turn, promoted, steps_ahead_, steps - steps_ahead_);
    }
    b_.run(ops::wgmma_commit());
  }

  /// Naming `promoted`, which took this array's last sums, keeps the compiler from copying them.
  void issue(const Turn& turn, const Value& promoted, const Value& first, int count) const {
    operands_.fence({turn.partial, promoted});
    b_.unrolled("i", count, [&](const Value& i) {
      operands_.issue(turn.partial, turn.atom, turn.interval * wgmma_.batch_steps + first + i,
                      first + i > 0);
    });
  }

  /// `pending` later turns stay in flight. `meanwhile` comes before the wait, and after any fetch.
  void finish(
      const Turn& turn, int pending, const Value& is_last,
      const std::function<void()>& meanwhile = [] {}) const {
    const Ring& ring = parts_.ring;
    const Value own = scales_of_weights(turn);
    std::optional<IntervalScales> others;
    if (wgmma_.scales) others.emplace(parts_, *wgmma_.scales, turn.interval, turn.prefix);
    b_.when(
        is_last,
        [&] {
          const Value finished = b_.variable("finished_stage", parts_.place.stage);
          ring.advance(b_, parts_.place);
          b_.when(has_next_, [&] {
            ring.wait_until_full(b_, parts_.place);
            operands_.registers().fetch_again(
                b_.let("next_address", ring.stage_address(parts_.place)));
            meanwhile();  // In a block of its own, or ptxas would move it behind the wait.
          });
          operands_.wait({turn.partial}, pending);
          ring.release(b_, finished);
        },
        [&] {
          meanwhile();
          operands_.wait({turn.partial}, pending);
        });
    b_.unrolled("i", plan_.accumulator.registers, [&](const Value& i) {
      Value scale = own ? own[i / 2 % 2] : Value();
      if (others) scale = scale ? scale * others->of(turn.atom, i) : others->of(turn.atom, i);
      const Value total = turn.acc[i];
      b_.assign(total, scale ? ops::fma(b_.vendor, cast(f32, turn.partial[i]), scale, total)
                             : total + turn.partial[i]);
    });
  }

  /// A copy of those of the lane's two rows, which outlasts the next fetch. Empty if there are
  /// none.
  [[nodiscard]] Value scales_of_weights(const Turn& turn) const {
    if (plan_.weights()->scale_bytes == 0) return {};
    Value scales = b_.declare(array_of(turn.prefix + "weight_scales", f32, 2, Storage::variable));
    b_.unrolled("own_row", 2, [&](const Value& row) {
      b_.assign(scales[row],
                operands_.registers().scale(turn.atom, turn.interval * wgmma_.batch_steps, row));
    });
    return scales;
  }

  ConsumerParts parts_;
  Scope& b_ = parts_.b;
  const MainloopPlan& plan_ = parts_.plan;
  int atoms_ = plan_.accumulator.atoms;
  WgmmaOperands operands_{parts_};
  const WgmmaPlan& wgmma_ = operands_.plan;
  int steps_ahead_ = wgmma_.partial_arrays == 1 ? wgmma_.batch_steps / 2 : 0;
  std::vector<Value> partials_;
  Value has_next_;
};

}  // namespace

std::unique_ptr<RingMainloop> wgmma_with_expansion(const ConsumerParts& parts) {
  return std::make_unique<WithExpansion>(parts);
}

}  // namespace mmagen::kernels
