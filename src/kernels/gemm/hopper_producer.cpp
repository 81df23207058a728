#include "kernels/gemm/hopper_producer.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/gemm/work_list.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

/// One feed, as this block loads it.
class Source {
 public:
  Source(Scope& b, const HopperConstants& c, const Feed& feed)
      : b_(b), c_(c), feed_(feed), map_(b.parameter(feed.name + "_map", tensor_map)) {}

  void prepare(const Value& weights_are_read_once) {
    if (are_weights()) is_read_once_ = weights_are_read_once;
    if (feed_.sharers == 1) return;
    b_.note(formatted("Each block of the cluster loads its lines of {}'s tile for all of them.",
                      feed_.is_of_b ? 'B' : 'A'));
    first_line_ = b_.let("first_line", ops::rank_in_cluster() * (feed_.lines / c_.cluster_size));
  }

  void prefetch(const Work& work) const {
    const Value steps = select(is_read_once_, c_.plan.prefetch, c_.plan.warm_up);
    if (steps.as<Literal>() != nullptr && evaluate(steps) == 0) return;
    const Value ahead = b_.let(feed_.name + "_ahead", work.k_begin + steps * c_.tile_k);
    b_.loop("k_first", {work.k_begin, smaller(ahead, work.k_end), c_.tile_k},
            [&](const Value& k_first) {
              for_each_box(work.tile, k_first,
                           [&](const Value& /*box*/, const std::vector<Value>& place) {
                             b_.run(ops::tma_prefetch(is_batched()), place);
                           });
            });
  }

  void load(const TilePlace& tile, const Value& k_first, const Value& address,
            const Value& barrier) const {
    const auto copy = [&](ops::Eviction eviction) {
      for_each_box(tile, k_first, [&](const Value& box, std::vector<Value> arguments) {
        arguments.insert(arguments.begin(), address + feed_.offset + box * feed_.panel_bytes() +
                                                first_line_ * feed_.box_bytes);
        arguments.push_back(barrier);
        b_.run(feed_.sharers == 1 ? ops::tma_load(is_batched(), eviction)
                                  : ops::tma_multicast(feed_.sharers, is_batched(), eviction),
               arguments);
      });
    };
    b_.when(
        is_read_once_, [&] { copy(ops::Eviction::first); }, [&] { copy(ops::Eviction::normal); });
  }

 private:
  [[nodiscard]] bool is_batched() const { return c_.plan.gemm.options.batched; }

  /// A tile with lines longer than a box takes several.
  void for_each_box(const TilePlace& tile, const Value& k_first,
                    const std::function<void(const Value&, std::vector<Value>)>& body) const {
    const Value across = (feed_.is_of_b ? tile.col : tile.row) / feed_.rows_per_line;
    const Value along = k_first / feed_.unit_k * feed_.unit_elements;
    const Value& col = feed_.k_contiguous ? along : across;
    const Value& row = feed_.k_contiguous ? across : along;
    b_.unrolled("box", feed_.boxes(), [&](const Value& box) {
      std::vector place{map_, col + box * (feed_.box_bytes / feed_.element_bytes),
                        row + first_line_};
      if (is_batched()) place.push_back(select(b_["stride_" + feed_.name] != 0, tile.batch, 0));
      body(box, place);
    });
  }

  [[nodiscard]] bool are_weights() const { return feed_.is_of_b != c_.plan.gemm.is_transposed(); }

  Scope& b_;
  const HopperConstants& c_;
  const Feed& feed_;
  Value map_;
  Value first_line_ = 0;
  Value is_read_once_ = literal(boolean, 0);
};

Value weights_are_read_once(Scope& b, const HopperConstants& c) {
  if (c.plan.gemm.options.batched) return literal(boolean, 0);
  b.note("Weights that are read only once should not push anything else out of L2.");
  return b.let("is_read_once", c.plan.gemm.is_transposed() ? b["n"] <= c.tile_n * c.cluster_cols
                                                           : b["m"] <= c.tile_m * c.cluster_rows);
}

}  // namespace

FunctionRef hopper_producer(const HopperConstants& c, const StageRing& ring) {
  Scope b(c.parts, {.name = "produce", .summary = "Producer: one thread keeps the ring full."});
  std::vector<Source> sources;
  sources.reserve(c.plan.feeds.size());
  for (const Feed& feed : c.plan.feeds) sources.emplace_back(b, c, feed);
  const Value is_read_once = weights_are_read_once(b, c);
  for (Source& source : sources) source.prepare(is_read_once);
  const RingPlace place = StageRing::start(b);
  const Value is_first = b.variable("is_first", literal(boolean, 1));
  for_each_work(b, c, [&](const Work& work) {
    b.when(is_first, [&] {
      b.note("The kernel before may still be writing. L2 is coherent, so it may fill already.");
      for (const Source& source : sources) source.prefetch(work);
      b.run(ops::wait_for_prior_grids());
      b.assign(is_first, 0);
    });
    b.loop("k_first", {work.k_begin, work.k_end, c.tile_k}, [&](const Value& k_first) {
      ring.acquire(b, place);
      const Value stage = b.let("address", ring.stage_address(place));
      for (const Source& source : sources)
        source.load(work.tile, k_first, stage, ring.full_barrier(place));
      ring.advance(b, place);
    });
  });
  if (c.plan.cluster() > 1) {
    b.note("The other block still arrives at this one's barriers, so it must not exit yet.");
    ring.drain(b, place);
  }
  return b.finish();
}

}  // namespace mmagen::kernels
