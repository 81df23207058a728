// Each warp of a warpgroup computes its own 16 rows, when it gets there.
#include "sim/ops/descriptor.hpp"
#include "sim/ops/ops.hpp"
#include "sim/ops/product.hpp"
#include "support/error.hpp"

namespace mmagen::sim::ops {

namespace {

/// A fragment, or adjacent elements of an array, one by one.
RegistersOf<Word> lend_a(const Call& call) {
  const RegistersOf<Word> first = call.lend("a");
  for (int i = 1; call.has(formatted("a{}", i)); ++i)
    ensure(call.lend(formatted("a{}", i)).words == &first(i, 0), "A's registers lie apart");
  return first;
}

}  // namespace

void start_wgmma(const Call& call) {
  constexpr int rows = 16;
  const Form& form = call.instruction().form;
  const Agent agent = call.agent(Access::whole_warp, Stream::product);
  const auto gather = [&](Role role, RegistersOf<Word> registers) {
    return call.placement(role).gather({registers.words, registers.lanes});
  };
  const RegistersOf<Word> d = call.lend("d");
  ProductCodes codes{.m = rows,
                     .n = form.n,
                     .accumulator = gather(Role::d, d),
                     .accumulates = call.uniform("accumulate") != 0};
  const int bits = bits_of(form.a);
  if (form.a_from == Place::shared) {
    read_tile(call.block.shared, agent,
              {call.uniform("a"), form.layout_a == Order::col, bits, bits,
               call.warp.index % 4 * rows, rows, stored_k(form)},
              codes.a);
  } else {
    codes.a = gather(Role::a, lend_a(call));
  }
  read_tile(call.block.shared, agent,
            {call.uniform("b"), form.layout_b == Order::row, bits, bits, 0, form.n, form.k},
            codes.b);
  if (is_sparse(form))
    codes.places = places_from(call.instruction(), gather(Role::metadata, call.lend("metadata")));
  multiply_codes(call, codes);
  call.placement(Role::d).scatter(codes.accumulator, d);
  ++call.warp.wgmmas;
}

}  // namespace mmagen::sim::ops
