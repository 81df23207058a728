#include "kernels/pipeline/stage_cursor.hpp"

namespace mmagen::kernels {

using namespace ir;

StageCursor::StageCursor(Scope& b, const OperandRing& ring) : count_(ring.operand.stages) {
  if (count_ == 1) {
    stages_ = b.let(ring.name + "_tile", ring.stage(0));
    return;
  }
  stages_ = b.declare(array_of(ring.name + "_stages", Scalar::u32, count_, Storage::variable));
  b.unrolled("i", count_, [&](const Value& i) { b.assign(stages_[i], ring.stage(i)); });
}

void StageCursor::advance(Scope& b) const {
  if (count_ == 1) return;
  Builder own({.name = formatted("rotate_{}", count_)});
  const Value all = own.parameter(array_of("stages", Scalar::u32, count_, Storage::variable));
  const Value first = own.let("first", all[0]);
  own.unrolled("i", count_ - 1, [&](const Value& i) { own.assign(all[i], all[i + 1]); });
  own.assign(all[count_ - 1], first);
  b.run(own.finish(), {stages_});
}

}  // namespace mmagen::kernels
