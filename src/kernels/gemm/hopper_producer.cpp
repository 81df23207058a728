#include "kernels/gemm/hopper_producer.hpp"

#include "ir/ops/shared_memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/gemm/work_list.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

/// One input, as this block loads it.
class Source {
 public:
  Source(Scope& b, const HopperConstants& c, Role role)
      : b_(b),
        c_(c),
        is_a_(role == Role::a),
        input_(is_a_ ? c.plan.gemm.a : c.plan.gemm.b),
        tile_(is_a_ ? c.plan.a_tile : c.plan.b_tile),
        map_(b.parameter(formatted("{}_map", role), tensor_map)),
        stride_(formatted("stride_{}", role)),
        sharers_(is_a_ ? c.plan.cluster_cols : c.plan.cluster_rows) {}

  void prepare() {
    if (input_.role == Role::b && !is_batched()) {
      b_.note("Weights that are read only once should not push anything else out of L2.");
      is_read_once_ = b_.let("is_read_once", is_a_ ? b_["n"] <= c_.tile_n * c_.cluster_cols
                                                   : b_["m"] <= c_.tile_m * c_.cluster_rows);
    }

    if (sharers_ == 1) return;
    b_.note(formatted("Each block of the cluster loads its lines of {}'s tile for all of them.",
                      is_a_ ? 'A' : 'B'));
    first_line_ = b_.let("first_line", ops::rank_in_cluster() * (tile_.lines / c_.cluster_size));
  }

  void prefetch(const Work& work) const {
    const Value steps = input_.role == Role::b && !is_batched()
                            ? select(is_read_once_, c_.plan.prefetch, c_.plan.warm_up)
                            : c_.plan.warm_up;
    if (steps.as<Literal>() != nullptr && evaluate(steps) == 0) return;
    const Value ahead = b_.let(is_a_ ? "a_ahead" : "b_ahead", work.k_begin + steps * c_.tile_k);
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
        arguments.insert(arguments.begin(),
                         address + box * tile_.panel_bytes() + first_line_ * c_.line_bytes);
        arguments.push_back(barrier);
        b_.run(sharers_ == 1 ? ops::tma_load(is_batched(), eviction)
                             : ops::tma_multicast(sharers_, is_batched(), eviction),
               arguments);
      });
    };
    b_.when(
        is_read_once_, [&] { copy(ops::Eviction::first); }, [&] { copy(ops::Eviction::normal); });
  }

 private:
  [[nodiscard]] bool is_batched() const { return c_.plan.gemm.options.batched; }

  /// A box is as wide as the swizzle, so a tile with longer lines takes several.
  void for_each_box(const TilePlace& tile, const Value& k_first,
                    const std::function<void(const Value&, std::vector<Value>)>& body) const {
    const int box_cols = tile_.width() * 8 / bits_of(input_.type);
    const Value& across = is_a_ ? tile.row : tile.col;
    const Value& col = input_.k_contiguous ? k_first : across;
    const Value& row = input_.k_contiguous ? across : k_first;
    b_.unrolled("box", tile_.panels(), [&](const Value& box) {
      std::vector place{map_, col + box * box_cols, row + first_line_};
      if (is_batched()) place.push_back(select(b_[stride_] != 0, tile.batch, 0));
      body(box, place);
    });
  }

  Scope& b_;
  const HopperConstants& c_;
  bool is_a_;
  const GemmInput& input_;
  const SharedTile& tile_;
  Value map_;
  std::string stride_;
  int sharers_;
  Value first_line_ = 0;
  Value is_read_once_ = literal(boolean, 0);
};

}  // namespace

FunctionRef hopper_producer(const HopperConstants& c, const StageRing& ring) {
  Scope b(c.parts, {.name = "produce", .summary = "Producer: one thread keeps the ring full."});
  std::array sources{Source(b, c, Role::a), Source(b, c, Role::b)};
  for (Source& source : sources) source.prepare();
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
      sources[0].load(work.tile, k_first, stage, ring.full_barrier(place));
      sources[1].load(work.tile, k_first, stage + c.a_bytes, ring.full_barrier(place));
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
