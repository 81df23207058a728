#include "kernels/load/tma.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

/// One matrix, as this CTA loads it.
class TmaLoad {
 public:
  TmaLoad(Scope& b, const TmaLoadPlan& plan, const Tiling& tiling)
      : b_(b), plan_(plan), tiling_(tiling), map_(b.parameter(map_name(plan), tensor_map)) {}

  void prepare(const Value& weights_are_read_once) {
    if (plan_.is_weights) is_read_once_ = weights_are_read_once;
    if (plan_.cta_group == 2 && plan_.matrix == LoadedMatrix::b) {
      b_.note("Each CTA of the pair holds half of B's tile.");
      own_half_ = b_.let("own_half", cast(i32, ops::rank_in_cluster()) * plan_.extent());
    }
    if (plan_.multicast == 1) return;
    b_.note(
        formatted("Each CTA loads its own lines of {}'s tile, and multicasts them to the cluster.",
                  plan_.is_of_b() ? 'B' : 'A'));
    first_line_ =
        b_.let("first_line", ops::rank_in_cluster() * (plan_.lines / tiling_.cluster_size));
  }

  void prefetch(const Work& work) const {
    const Value k_blocks = select(is_read_once_, plan_.prefetch_if_read_once, plan_.prefetch);
    if (k_blocks.as<Literal>() != nullptr && evaluate(k_blocks) == 0) return;
    const Value ahead =
        b_.let(formatted("{}_ahead", plan_.matrix), work.k_begin + k_blocks * tiling_.k);
    b_.loop("k_first", {work.k_begin, smaller(ahead, work.k_end), tiling_.k},
            [&](const Value& k_first) {
              for_each_box(work.tile, k_first,
                           [&](const Value& /*box*/, const std::vector<Value>& place) {
                             b_.run(ops::tma_prefetch(axes()), place);
                           });
            });
  }

  void load(const TilePlace& tile, const Value& k_first, const Value& address,
            const Value& barrier) const {
    const auto copy = [&](ops::Eviction eviction) {
      for_each_box(tile, k_first, [&](const Value& box, std::vector<Value> arguments) {
        arguments.insert(arguments.begin(), address + plan_.offset + box * plan_.panel_bytes() +
                                                first_line_ * plan_.box_bytes);
        arguments.push_back(barrier);
        b_.run(instruction(eviction), arguments);
      });
    };
    b_.when(
        is_read_once_, [&] { copy(ops::Eviction::first); }, [&] { copy(ops::Eviction::normal); });
  }

 private:
  [[nodiscard]] ops::BoxAxes axes() const {
    return {b_.args.has_batches(), plan_.interleaves_halves};
  }

  [[nodiscard]] FunctionRef instruction(ops::Eviction eviction) const {
    if (plan_.cta_group == 2) return ops::tma_load_for_pair(axes(), eviction);
    return plan_.multicast == 1 ? ops::tma_load(axes(), eviction)
                                : ops::tma_multicast(plan_.multicast, axes(), eviction);
  }

  /// A tile with lines longer than a box takes several.
  void for_each_box(const TilePlace& tile, const Value& k_first,
                    const std::function<void(const Value&, std::vector<Value>)>& body) const {
    const Value across = (plan_.is_of_b() ? tile.col : tile.row) / plan_.rows_per_line + own_half_;
    const Value along = k_first / plan_.unit_k * plan_.unit_elements;
    const Value& col = plan_.k_contiguous ? along : across;
    const Value& row = plan_.k_contiguous ? across : along;
    b_.unrolled("box", plan_.boxes(), [&](const Value& box) {
      std::vector place{map_, col + box * (plan_.box_bytes / plan_.element_bytes),
                        row + first_line_};
      if (plan_.interleaves_halves) place = {map_, place[1], 0, place[2] >> 1};
      if (b_.args.has_batches())
        place.push_back(select(b_.args.matrix(plan_.matrix).stride != 0, tile.batch, 0));
      body(box, place);
    });
  }

  Scope& b_;
  const TmaLoadPlan& plan_;
  const Tiling& tiling_;
  Value map_;
  Value first_line_ = 0;
  Value own_half_ = 0;
  Value is_read_once_ = literal(boolean, 0);
};

Value weights_are_read_once(Scope& b, const std::vector<TmaLoadPlan>& loads, const Tiling& tiling) {
  if (b.args.has_batches()) return literal(boolean, 0);
  const bool are_b = std::ranges::find(loads, true, &TmaLoadPlan::is_weights)->is_of_b();
  b.note("Weights that are read only once should not push anything else out of L2.");
  return b.let("is_read_once", are_b ? b.args.m() <= tiling.m * tiling.cluster_rows
                                     : b.args.n() <= tiling.n * tiling.cluster_cols);
}

}  // namespace

FunctionRef tma_producer(const KernelContext& context, const std::vector<TmaLoadPlan>& loads,
                         const TileScheduler& scheduler, const Ring& ring) {
  Scope b(context, {.name = "produce", .summary = "Producer: one thread fills the stages by TMA."});
  std::vector<TmaLoad> sources;
  sources.reserve(loads.size());
  for (const TmaLoadPlan& load : loads) sources.emplace_back(b, load, scheduler.tiling);
  const Value is_read_once = weights_are_read_once(b, loads, scheduler.tiling);
  for (TmaLoad& source : sources) source.prepare(is_read_once);
  const RingPlace place = Ring::start(b);
  const Value is_first = b.variable("is_first", literal(boolean, 1));
  scheduler.for_each_work(b, [&](const Work& work) {
    b.when(is_first, [&] {
      b.note(
          "The previous kernel may still be writing the inputs, but L2 is coherent, so it is safe "
          "to prefetch before the wait.");
      for (const TmaLoad& source : sources) source.prefetch(work);
      b.run(ops::pdl_wait());
      b.assign(is_first, 0);
    });
    b.loop("k_first", {work.k_begin, work.k_end, scheduler.tiling.k}, [&](const Value& k_first) {
      ring.acquire(b, place);
      const Value stage = b.let("address", ring.stage_address(place));
      for (const TmaLoad& source : sources)
        source.load(work.tile, k_first, stage, ring.full_barrier(place));
      ring.advance(b, place);
    });
  });
  if (scheduler.plan.cluster() > 1) {
    b.note(
        "The cluster's other CTA still arrives at this one's barriers, so this one must not exit "
        "yet.");
    ring.drain(b, place);
  }
  return b.finish();
}

}  // namespace mmagen::kernels
