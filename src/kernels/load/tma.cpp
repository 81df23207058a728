#include "kernels/load/tma.hpp"

#include "catalog/features.hpp"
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

  void prepare() {
    if (plan_.cta_group == 2 && plan_.matrix == LoadedMatrix::b) {
      b_.note("Each CTA of the pair holds half of B's tile.");
      own_half_ = b_.let("own_half", cast(i32, ops::rank_in_cluster()) * plan_.extent());
    }
    if (plan_.multicast == 1 || plan_.takes_turns) return;
    b_.note(
        formatted("Each CTA loads its own lines of {}'s tile, and multicasts them to the cluster.",
                  plan_.is_of_b() ? 'B' : 'A'));
    first_line_ = b_.let("first_line", ops::rank_in_cluster() * plan_.box_lines());
  }

  void prefetch(const Work& work, const Value& k_first) const {
    for_each_box(work, k_first, [&](const Value& /*box*/, const std::vector<Value>& place) {
      b_.run(ops::tma_prefetch(axes()), place);
    });
  }

  void load(const Work& work, const Value& k_first, const Value& address, const Value& barrier,
            const Value& weights_are_read_once) const {
    const auto copy = [&](ops::Eviction eviction) {
      for_each_box(work, k_first, [&](const Value& box, std::vector<Value> arguments) {
        arguments.insert(arguments.begin(), address + plan_.offset + box * plan_.panel_bytes() +
                                                first_line_ * plan_.box_bytes);
        arguments.push_back(barrier);
        b_.run(instruction(eviction), arguments);
      });
    };
    Value is_own = literal(boolean, 1);
    if (plan_.takes_turns) {
      b_.note("The cluster's CTAs take turns to multicast this tile.");
      is_own = cast(u32, k_first) / tiling_.k % tiling_.cluster_size == ops::rank_in_cluster();
    }
    b_.when(is_own, [&] {
      b_.when(
          plan_.is_weights ? weights_are_read_once : literal(boolean, 0),
          [&] { copy(ops::Eviction::first); }, [&] { copy(ops::Eviction::normal); });
    });
  }

 private:
  /// See `map_source`.
  [[nodiscard]] bool has_window() const { return b_.args.groups.kind == Grouping::k; }

  [[nodiscard]] ops::BoxAxes axes() const {
    return {has_window() || b_.args.matrix(plan_.matrix).steps(), plan_.interleaves_halves};
  }

  [[nodiscard]] FunctionRef instruction(ops::Eviction eviction) const {
    if (plan_.cta_group == 2) return ops::tma_load_for_pair(axes(), eviction);
    if (supports(b_.target, Feature::local_tma)) return ops::tma_load_locally(axes(), eviction);
    return plan_.multicast == 1 ? ops::tma_load(axes(), eviction)
                                : ops::tma_multicast(plan_.multicast, axes(), eviction);
  }

  /// A tile with lines longer than a box takes several.
  void for_each_box(const Work& work, const Value& k_first,
                    const std::function<void(const Value&, std::vector<Value>)>& body) const {
    const Value across = work.origin(plan_.is_of_b()) / plan_.rows_per_line + own_half_;
    const Value along = has_window() ? smaller(work.k_end - k_first - tiling_.k, 0)
                                     : k_first / plan_.unit_k * plan_.unit_elements;
    const Value& col = plan_.k_contiguous ? along : across;
    const Value& row = plan_.k_contiguous ? across : along;
    b_.unrolled("box", plan_.boxes(), [&](const Value& box) {
      std::vector place{map_, col + box * (plan_.box_bytes / plan_.element_bytes),
                        row + first_line_};
      if (plan_.interleaves_halves) place = {map_, place[1], 0, place[2] >> 1};
      if (axes().batch)
        place.push_back(has_window()
                            ? k_first
                            : select(b_.args.matrix(plan_.matrix).stride != 0, work.tile.batch, 0));
      body(box, place);
    });
  }

  Scope& b_;
  const TmaLoadPlan& plan_;
  const Tiling& tiling_;
  Value map_;
  Value first_line_ = 0;
  Value own_half_ = 0;
};

Value weights_are_read_once(Scope& b, const std::vector<TmaLoadPlan>& loads, const Tiling& tiling,
                            const Bounds& sizes) {
  const bool are_b = std::ranges::find(loads, true, &TmaLoadPlan::is_weights)->is_of_b();
  b.note("Weights that are read only once should not push anything else out of L2.");
  return b.let("is_read_once", are_b ? sizes.rows <= tiling.m * tiling.cluster_rows
                                     : sizes.cols <= tiling.n * tiling.cluster_cols);
}

}  // namespace

FunctionRef tma_producer(const KernelContext& context, const std::vector<TmaLoadPlan>& loads,
                         const TileScheduler& scheduler, const Ring& ring, const Value& started,
                         const std::optional<WorkSlots>& slots) {
  Scope b(context, {.name = "produce", .summary = "Producer: one thread fills the stages by TMA."});
  std::vector<TmaLoad> sources;
  sources.reserve(loads.size());
  for (const TmaLoadPlan& load : loads) sources.emplace_back(b, load, scheduler.tiling);
  Value is_read_once = b.args.has_batches() ? literal(boolean, 0)
                                            : weights_are_read_once(b, loads, scheduler.tiling,
                                                                    {b.args.m(), b.args.n()});
  for (TmaLoad& source : sources) source.prepare();
  const RingPlace place = Ring::start(b);
  b.run(ops::pdl_wait());
  if (started) b.run(ops::barrier_arrive(), {started});
  scheduler.for_each_work(b, [&](const Work& work) {
    if (const Value& rows = work.group_rows)
      is_read_once = weights_are_read_once(b, loads, scheduler.tiling, {rows, rows});
    if (slots) slots->post(b, place, work);
    b.loop("k_first", {work.k_begin, work.k_end, scheduler.tiling.k}, [&](const Value& k_first) {
      ring.acquire(b, place);
      const Value stage = b.let("address", ring.stage_address(place));
      for (const TmaLoad& source : sources)
        source.load(work, k_first, stage, ring.full_barrier(place), is_read_once);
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

FunctionRef tma_prefetcher(const KernelContext& context, const std::vector<TmaLoadPlan>& loads,
                           const TileScheduler& scheduler, int k_blocks, const Value& started) {
  constexpr int pace_ns = 400;
  Scope b(context, {.name = "prefetch_weights",
                    .summary = "Only while the producer waits for the previous kernel, since a "
                               "load is slow behind a prefetch of its own line. That kernel may "
                               "still write the weights, but L2 is coherent."});
  std::vector<TmaLoad> sources;
  for (const TmaLoadPlan& load : loads) {
    if (load.is_weights) sources.emplace_back(b, load, scheduler.tiling);
  }
  for (TmaLoad& source : sources) source.prepare();
  const Value is_waiting = !ops::barrier_poll(started, pace_ns);
  b.when(is_waiting, [&] {
    const Work work = scheduler.first_work(b);
    const Value end =
        b.let("end", smaller(work.k_begin + k_blocks * scheduler.tiling.k, work.k_end));
    const Value goes_on = b.variable("goes_on", literal(boolean, 1));
    b.loop("k_first", {work.k_begin, end, scheduler.tiling.k}, [&](const Value& k_first) {
      b.when(goes_on, [&] {
        for (const TmaLoad& source : sources) source.prefetch(work, k_first);
        b.assign(goes_on, is_waiting);
      });
    });
  });
  return b.finish();
}

}  // namespace mmagen::kernels
