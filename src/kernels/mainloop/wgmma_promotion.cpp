// wgmma sums one promotion interval at a time into registers of its own. Each thread then adds
// those to the accumulator in f32, with their scales if they have any.
#include "ir/ops/matrix.hpp"
#include "ir/ops/memory.hpp"
#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/mainloop/interval_scales.hpp"
#include "kernels/mainloop/wgmma_operands.hpp"
#include "plan/parts/warp_roles.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

class WithPromotion : public RingMainloop {
 public:
  explicit WithPromotion(ConsumerParts parts) : parts_(std::move(parts)) {}

  [[nodiscard]] bool looks_ahead() const override { return true; }

  void begin_tile() override {
    partial_ = b_.declare(
        array_of("partial", register_for(plan_.mma.form.d), partial_registers_, Storage::variable),
        0);
  }

  void multiply(const Accumulator& accumulator, const KBlock& k_block) override {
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
        for (int across = 0; across < plan_.across(); ++across) {
          issue_part(accumulator, atom, across, interval);
          const bool is_last = atom + 1 == plan_.accumulator.atoms && across + 1 == plan_.across();
          b_.when(
              is_last ? interval == intervals() - 1 : literal(boolean, 0),
              [&] { finish_stage(k_block); }, [&] { operands_.wait({partial_}); });
          promote(acc, atom, across, scales);
        }
        ++atom;
      }
    });
  }

 private:
  [[nodiscard]] int intervals() const { return plan_.k_steps / wgmma_.batch_steps; }

  void promote(const Value& acc, int atom, int across,
               const std::optional<IntervalScales>& scales) const {
    b_.unrolled("i", partial_registers_, [&](const Value& i) {
      const Value slot = i + across * partial_registers_;
      b_.assign(acc[slot], scales ? ops::fma(b_.vendor, cast(f32, partial_[i]),
                                             scales->of(atom, slot), acc[slot])
                                  : acc[slot] + partial_[i]);
    });
  }

  void issue_part(const Accumulator& accumulator, int atom, int across,
                  const Value& interval) const {
    std::vector fenced{partial_};
    // With no loop over K left, ptxas may serialise even narrow products.
    const Value& k = b_.args.k;
    const bool is_unrolled =
        k.as<Literal>() != nullptr && evaluate(k) <= plan_.k_steps * plan_.mma.form.k;
    if (accumulator.size() > 1 || plan_.across() > 1 ||
        (intervals() > 1 && (plan_.mma.form.n > 64 || is_unrolled))) {
      b_.note("Naming the accumulator ends the last promotion first, so one `partial` is live.");
      fenced.push_back(atom == 0 ? accumulator.back() : accumulator.front());
    }
    operands_.fence(fenced);
    b_.unrolled("k_step", wgmma_.batch_steps, [&](const Value& k_step) {
      operands_.issue(partial_, atom, interval * wgmma_.batch_steps + k_step, k_step > 0, across);
    });
    b_.run(ops::wgmma_commit());
  }

  void finish_stage(const KBlock& k_block) const {
    const Ring& ring = parts_.ring;
    b_.note("The wait for the next stage hides behind this one's last products.");
    const Value finished = b_.variable("finished_stage", parts_.place.stage);
    ring.advance(b_, parts_.place);
    b_.when(k_block.has_next, [&] { ring.wait_until_full(b_, parts_.place); });
    operands_.wait({partial_});
    ring.release(b_, finished);
  }

  ConsumerParts parts_;
  Scope& b_ = parts_.b;
  const MainloopPlan& plan_ = parts_.plan;
  WgmmaOperands operands_{parts_};
  const WgmmaPlan& wgmma_ = operands_.plan;
  int partial_registers_ = plan_.mma.d.registers();
  Value partial_;
};

}  // namespace

std::unique_ptr<RingMainloop> wgmma_with_promotion(const ConsumerParts& parts) {
  return std::make_unique<WithPromotion>(parts);
}

}  // namespace mmagen::kernels
