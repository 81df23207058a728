// wgmma sums one promotion interval at a time into registers of its own. Each thread then adds
// those to the accumulator in f32, with their scales if they have any.
#include "ir/ops/matrix.hpp"
#include "ir/ops/memory.hpp"
#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/mainloop/wgmma_operands.hpp"
#include "plan/parts/warp_roles.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

/// A lane's scales for one interval, from the stage.
class IntervalScales {
 public:
  IntervalScales(const ConsumerParts& parts, const StageScalesPlan& plan, const Value& interval)
      : plan_(plan) {
    Scope& b = parts.b;
    const AccumulatorPlan& accumulator = parts.plan.accumulator;
    const Value lane = ops::thread_index(Vendor::nvidia) % warp_threads;
    const auto load = [&](const char* name, Role side,
                          const std::function<Value(const Value&)>& line) {
      const int count = plan.of(side).in_each_lane;
      if (count == 0) return Value();
      Value scales = b.declare(array_of(name, f32, count, Storage::variable));
      b.unrolled("i", count, [&](const Value& i) {
        b.assign(scales[i], ops::load_shared(f32,
                                             plan.address(parts.ring.stage_address(parts.place),
                                                          interval, side, line(i)),
                                             Vendor::nvidia));
      });
      return scales;
    };
    row_scales_ = load("row_scales", Role::a, [&](const Value& i) {
      if (plan.rows.span != 1) return parts.warp.row_group + i * accumulator.warps_per_atom();
      return parts.warp.row_group * accumulator.warp_rows + lane / 4 + i % 2 * 8 +
             i / 2 * accumulator.atom_rows;
    });
    col_scales_ = load("col_scales", Role::b, [&](const Value& i) {
      return plan.cols.span == 1 ? lane % 4 * 2 + i % 2 + i / 2 * 8 : i;
    });
  }

  /// The product of those that apply to a slot of an atom's accumulator.
  [[nodiscard]] Value of(int atom, const Value& slot) const {
    const auto down = [&] {
      return row_scales_[plan_.rows.span == 1 ? slot / 2 % 2 + 2 * atom : atom];
    };
    if (plan_.cols.count == 0) return down();
    const Value across = col_scales_[plan_.cols.span == 1 ? slot / 4 * 2 + slot % 2
                                                          : slot / 4 * 8 / plan_.cols.span];
    return plan_.rows.count == 0 ? across : down() * across;
  }

 private:
  const StageScalesPlan& plan_;
  Value row_scales_;
  Value col_scales_;
};

class WithPromotion : public RingMainloop {
 public:
  explicit WithPromotion(const ConsumerParts& parts) : parts_(parts) {}

  void begin_tile() override {
    partial_ = b_.declare(array_of("partial", register_for(plan_.mma.form.d),
                                   plan_.accumulator.registers, Storage::variable),
                          0);
  }

  void multiply(const Accumulator& accumulator, const Value& /*has_started*/) override {
    operands_.begin_stage();
    b_.note(
        wgmma_.scales
            ? "Each promotion interval's partial sums are scaled, and added in f32."
            : "wgmma accumulates FP8 with few bits, so each 128 of K is promoted: added in f32.");
    b_.unrolled("interval", intervals(), [&](const Value& interval) {
      operands_.begin_batch(interval);
      std::optional<IntervalScales> scales;
      if (wgmma_.scales) scales.emplace(parts_, *wgmma_.scales, interval);
      for (int atom = 0; const Value& acc : accumulator) {
        multiply_atom(accumulator, atom, interval);
        b_.unrolled("i", plan_.accumulator.registers, [&](const Value& i) {
          b_.assign(acc[i], scales ? ops::fma(b_.vendor, cast(f32, partial_[i]),
                                              scales->of(atom, i), acc[i])
                                   : acc[i] + partial_[i]);
        });
        ++atom;
      }
    });
  }

 private:
  [[nodiscard]] int intervals() const { return plan_.k_steps / wgmma_.batch_steps; }

  void multiply_atom(const Accumulator& accumulator, int atom, const Value& interval) const {
    std::vector fenced{partial_};
    if (accumulator.size() > 1 || (intervals() > 1 && plan_.mma.form.n > 64)) {
      b_.note("Naming the accumulator ends the last promotion first, so one `partial` is live.");
      fenced.push_back(atom == 0 ? accumulator.back() : accumulator.front());
    }
    operands_.fence(fenced);
    b_.unrolled("k_step", wgmma_.batch_steps, [&](const Value& k_step) {
      operands_.issue(partial_, atom, interval * wgmma_.batch_steps + k_step, k_step > 0);
    });
    b_.run(ops::wgmma_commit());
    operands_.wait_for_all({partial_});
    if (atom + 1 == plan_.accumulator.atoms)
      b_.when(interval == intervals() - 1, [&] { parts_.ring.release(b_, parts_.place.stage); });
  }

  ConsumerParts parts_;
  Scope& b_ = parts_.b;
  const MainloopPlan& plan_ = parts_.plan;
  WgmmaOperands operands_{parts_};
  const WgmmaPlan& wgmma_ = operands_.plan;
  Value partial_;
};

}  // namespace

std::unique_ptr<RingMainloop> wgmma_with_promotion(const ConsumerParts& parts) {
  return std::make_unique<WithPromotion>(parts);
}

}  // namespace mmagen::kernels
