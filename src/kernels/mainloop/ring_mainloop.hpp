// A main loop on the stages of a ring: how a consumer warp multiplies one stage into its
// accumulator. The kernel waits for each stage, unless the loop looks ahead, and the loop releases
// it.
#pragma once

#include <memory>

#include "kernels/pipeline/ring.hpp"
#include "kernels/pipeline/work.hpp"
#include "plan/parts/mainloop.hpp"

namespace mmagen::kernels {

/// An array of registers for each of a warp's atoms.
using Accumulator = std::vector<ir::Value>;

/// What a main loop is made from.
struct ConsumerParts {
  Scope& b;
  KernelContext& context;
  const MainloopPlan& plan;
  const Ring& ring;
  WarpPlace warp;
  RingPlace place;  ///< Of the stage that has just arrived.
};

/// A k-block's place in its tile.
struct KBlock {
  ir::Value has_started;  ///< False in the first.
  ir::Value has_next;
};

/// Its constructor declares, in the consumer, what lasts from tile to tile.
class RingMainloop {
 public:
  RingMainloop() = default;
  RingMainloop(const RingMainloop&) = delete;
  RingMainloop& operator=(const RingMainloop&) = delete;
  virtual ~RingMainloop() = default;

  /// Whether a tile's first product overwrites the accumulator, which then needs no clearing.
  [[nodiscard]] virtual bool overwrites() const { return false; }
  /// Whether `multiply` itself moves on to the next stage, and waits for it if the tile has one.
  [[nodiscard]] virtual bool looks_ahead() const { return false; }
  /// Before a tile's first k-block.
  virtual void begin_tile() {}
  /// For a loop that looks ahead, once a tile's first stage has arrived.
  virtual void look_at_first_stage() {}
  virtual void multiply(const Accumulator& accumulator, const KBlock& k_block) = 0;
  /// After its last, if there was any. The accumulator must then be complete, and every stage
  /// released.
  virtual void end_tile(const Accumulator& /*accumulator*/) {}
};

std::unique_ptr<RingMainloop> wgmma_in_place(const ConsumerParts& parts);
std::unique_ptr<RingMainloop> wgmma_with_promotion(const ConsumerParts& parts);
std::unique_ptr<RingMainloop> wgmma_with_expansion(const ConsumerParts& parts);
std::unique_ptr<RingMainloop> ring_mma(const ConsumerParts& parts);
std::unique_ptr<RingMainloop> double_mma(const ConsumerParts& parts);

}  // namespace mmagen::kernels
