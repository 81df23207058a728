#include "kernels/epilogue/terms/prefetch.hpp"

#include "ir/ops/memory.hpp"
#include "ir/ops/thread.hpp"
#include "plan/parts/warp_roles.hpp"
#include "support/arithmetic.hpp"

namespace mmagen::kernels {

using namespace ir;

void prefetch_entries(Scope& b, const TermContext& context, const Work& work, bool of_columns,
                      const std::function<Value(const Value&)>& address_of) {
  if (context.lane_rows.empty()) return;
  const Value column = cast(Scalar::i32, ops::thread_index(b.vendor) % warp_threads) *
                       mmagen::ceil_div(context.tile_n, warp_threads);
  for (const Value& own : of_columns ? std::vector{column} : context.lane_rows) {
    b.run(ops::prefetch_to_l1(),
          {address_of(smaller(work.origin(of_columns) + own, work.bounds.of(of_columns) - 1))});
  }
}

}  // namespace mmagen::kernels
