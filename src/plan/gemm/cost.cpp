#include "plan/gemm/cost.hpp"

#include <cmath>

#include "plan/gemm/specialised.hpp"
#include "plan/gemm/warp/rates.hpp"
#include "support/arithmetic.hpp"

namespace mmagen::cost {
namespace {

constexpr int line_bytes = 128;
constexpr int atom_rows = 64;

constexpr auto unnamed = [](const char* /*name*/, std::int64_t value) { return value; };

/// What one load brings in a k-block.
struct Traffic {
  bool is_of_b = false;
  int bytes = 0;
  int multicast = 1;
  int request_bytes = line_bytes;
  bool may_straddle = false;
  int bytes_per_128 = 0;
  bool is_weights = false;
};

std::vector<Traffic> traffic_of(const KernelPlan& plan) {
  std::vector<Traffic> all;
  const auto add = [&](const TmaLoadPlan& load) {
    all.push_back({load.is_of_b(), load.bytes(), load.multicast,
                   std::min(load.box_bytes, line_bytes), !load.is_packed(), load.bytes_per_128(),
                   load.is_weights});
  };
  std::ranges::for_each(plan.specialised()->loads, add);
  if (const auto& gather = plan.specialised()->gather) add(gather->load);
  return all;
}

/// The times of a warp-specialised kernel's units, in a k-block.
class Units {
 public:
  Units(const KernelPlan& plan, const Card& card, std::optional<int> k)
      : plan_(plan), card_(card), k_(k) {}

  [[nodiscard]] double lines_deep() const { return 1.0 * tile_.k / line_depth(gemm_); }

  /// Those that this CTA requests itself.
  [[nodiscard]] int own_lines() const {
    int bytes = 0;
    for (const Traffic& load : traffic_) bytes += load.bytes / load.multicast;
    return bytes / line_bytes;
  }

  [[nodiscard]] double loads() const {
    double time = 0;
    for (const Traffic& load : traffic_) {
      const bool is_slow = load.may_straddle && straddles(load.is_of_b);
      time += (is_slow ? costs_.straddling_request : costs_.request) * load.bytes /
              load.request_bytes / load.multicast;
    }
    return time;
  }

  [[nodiscard]] int arriving_lines() const {
    int bytes = 0;
    for (const Traffic& load : traffic_) bytes += load.bytes;
    return bytes / line_bytes;
  }

  /// Two SMs share a port to L2, and a line that both want crosses it once. They run the CTAs of a
  /// cluster or, without clusters, two tiles with the same weights.
  [[nodiscard]] double l2(bool has_several_readers) const {
    const bool shares = has_several_readers && plan_.schedule.cluster() == 1;
    double bytes = 0;
    for (const Traffic& load : traffic_) {
      double factor = 1.0 / load.multicast;
      if (load.is_weights && shares) factor = costs_.neighbour_factor;
      if (!load.is_weights && load.multicast > 1) factor *= costs_.multicast_factor;
      bytes += load.bytes * factor;
    }
    return bytes * costs_.l2_line / line_bytes;
  }

  [[nodiscard]] double k_block() const {
    const double latency =
        costs_.load_latency + (plan_.schedule.cluster() > 1 ? costs_.cluster_latency : 0);
    const double slowest =
        slowest_of({tensor_cores(), arriving_lines() * costs_.arrival, loads(), shared_reads(),
                    latency / (plan_.stages() - 1), scale_loads()});
    const double penalty = (plan_.mainloop.accumulator.atoms == 2 ? costs_.two_atoms_factor : 1) *
                           (consumers_of(plan_) == 3 ? costs_.three_atoms_factor : 1) *
                           (plan_.stages() == 3 ? costs_.three_stages_factor : 1);
    return slowest * penalty + handover() + own_lines() * costs_.issue;
  }

 private:
  /// A box's rows straddle L2's lines in packed rows of an odd length, or where tiles lie side by
  /// side in memory and are no multiple of a line.
  [[nodiscard]] bool straddles(bool of_b) const {
    const GemmInput& input = of_b ? gemm_.b : gemm_.a;
    const auto is_odd = [&](std::int64_t elements) {
      const std::int64_t bytes = elements * bits_of(input.type) / 8;
      return bytes % Gemm::vector_bytes == 0 && bytes % half_line_bytes != 0;
    };
    if (input.k_contiguous) return is_odd(k_.value_or(0));
    return is_odd((of_b ? gemm_.n : gemm_.m).value_or(0)) || is_odd(tile_.extent(of_b));
  }

  [[nodiscard]] double atom_lines() const { return 1.0 * tile_.m / atom_rows * lines_deep(); }
  [[nodiscard]] double density() const { return gemm_.a.is_sparse() ? 0.5 : 1; }

  /// A k-step reads a quarter of a line of each of A's rows, whatever the types. Other warps expand
  /// weights meanwhile.
  [[nodiscard]] double tcgen05_products() const {
    const double time =
        plan_.mainloop.k_steps / 4.0 * tile_.m / atom_rows * tile_.n * costs_.tensor_column;
    return weights_ == nullptr ? time : std::max(time, atom_lines() * costs_.expansion);
  }

  [[nodiscard]] double tensor_cores() const {
    if (is_tcgen05_) return tcgen05_products();
    if (is_ring_mma_) return warp_products(plan_, card_, plan_.mainloop.warps);
    double time = atom_lines() * tile_.n * costs_.tensor_column;
    if (gemm_.a.is_sparse())
      time *= plan_.mainloop.promotes() ? costs_.sparse_promotion_factor : costs_.sparse_factor;
    if (gemm_.accumulator == Element::f64)
      return time * (is_alone_ ? costs_.f64_factor_alone : costs_.f64_factor);
    if (plan_.mainloop.promotes()) {
      time = is_alone_ ? time * costs_.promotion_factor_alone +
                             atom_lines() * plan_.mainloop.across() * costs_.promotion_alone
                       : time * costs_.promotion_factor;
    }
    if (scales_ && scales_->cols.scaling) {
      const int span = scales_->cols.span;
      time *= span == 1
                  ? costs_.column_scales_factor
                  : std::pow(costs_.fine_scales_factor, (span < 64 ? 1 : 0) + (span < 32 ? 1 : 0));
    }
    if (weights_ == nullptr) return time;
    const double expansion = atom_lines() *
                             (is_alone_ ? costs_.expansion_alone : costs_.expansion) *
                             (bits_of(gemm_.b.type) == 8 ? costs_.byte_expansion_factor : 1);
    return std::max(time, expansion) + std::min(time, expansion) * costs_.expansion_overlap;
  }

  [[nodiscard]] double scale_loads() const {
    return scales_ ? costs_.scale_latency * scales_->intervals / scales_->loaded_together() : 0;
  }

  [[nodiscard]] double shared_reads() const {
    // tcgen05 reads a stage once, where each warpgroup of wgmma reads all of B.
    if (is_tcgen05_) return costs_.shared_read * plan_.specialised()->ring.stage_bytes / line_bytes;
    if (is_ring_mma_) {  // Each warp reads all of B.
      double bytes = 0;
      for (const Traffic& load : traffic_)
        bytes += load.bytes * (load.is_of_b ? plan_.mainloop.warps : 1);
      return costs_.shared_read * bytes / line_bytes;
    }
    const double a_share = weights_ != nullptr ? weights_->bits() / 16.0 : density();
    return atom_lines() * (atom_rows * a_share * costs_.a_read_factor + tile_.n) *
           costs_.shared_read;
  }

  [[nodiscard]] double handover() const {
    // Its first products wait for loads from the stage, as expanded weights do.
    if (is_ring_mma_) return costs_.handover_expanding * (is_alone_ ? 2 : 1);
    if (weights_ != nullptr) return costs_.handover_expanding;
    if (gemm_.accumulator == Element::f64) return costs_.handover_f64;
    if (plan_.mainloop.promotes()) return costs_.handover_promoting;
    return is_alone_ ? costs_.handover_alone : costs_.handover;
  }

  const KernelPlan& plan_;
  const Card& card_;
  std::optional<int> k_;
  const Costs& costs_ = card_.costs;
  const Gemm& gemm_ = plan_.gemm;
  const TileShape& tile_ = plan_.schedule.tile;
  const WeightFormat* weights_ = plan_.mainloop.weights();
  const std::optional<StageScalesPlan>& scales_ = plan_.specialised()->scales;
  std::vector<Traffic> traffic_ = traffic_of(plan_);
  bool is_tcgen05_ = plan_.mainloop.tcgen05() != nullptr;
  bool is_ring_mma_ = plan_.mainloop.ring_mma() != nullptr;
  bool is_alone_ = consumers_of(plan_) <= 1;
};

double straddling_time(const KernelPlan& plan, const Card& card) {
  if (plan.gemm.k) return 0;
  const int odd_k = Gemm::vector_bytes * 8 / bits_of(plan.gemm.b.type);
  return Units(plan, card, odd_k).k_block() - Units(plan, card, std::nullopt).k_block();
}

double result_bytes(const KernelPlan& plan, const Costs& costs) {
  double factor =
      plan.epilogue.buffered || bits_of(plan.gemm.d) == 64 ? 1 : costs.direct_store_factor;
  if (plan.gemm.options.scale_d) factor *= costs.quantising_factor;
  // Pairs halve a transposed tile's lines, but not their number, which is what takes the time.
  const double share = plan.epilogue.pairs && !plan.gemm.is_transposed() ? 0.5 : 1;
  const int cols =
      plan.schedule.tile.n + (plan.epilogue.buffered ? plan.epilogue.buffered->overlap_cols : 0);
  return plan.schedule.tile.m * cols * bits_of(plan.gemm.d) / 8.0 * factor * share;
}

double held_share(const KernelPlan& plan) {
  // tcgen05 goes on to the next tile while the consumers store, unless it needs them.
  if (plan.mainloop.tcgen05() != nullptr)
    return plan.mainloop.promotes() || plan.mainloop.weights() != nullptr ? 0 : 1;
  const std::optional<BufferedStorePlan>& store = plan.epilogue.buffered;
  return store ? 1.0 * store->held / plan.mainloop.accumulator.atoms / store->subtiles : 0;
}

double between_tiles(const KernelPlan& plan, const Costs& costs) {
  double stores = result_bytes(plan, costs) * costs.store_byte * (1 - held_share(plan));
  if (plan.gemm.layout_d == Order::col) stores *= costs.transposed_byte_factor;
  if (plan.mainloop.promotes()) stores *= costs.promoting_byte_factor;
  return (costs.between_tiles + stores) *
         (consumers_of(plan) == 3 ? costs.three_consumers_factor : 1);
}

double last_stores(const KernelPlan& plan, const Costs& costs) {
  const bool has_short_lines = plan.gemm.layout_d == Order::col &&
                               (!plan.epilogue.buffered || plan.epilogue.buffered->warps == 1);
  return result_bytes(plan, costs) * costs.last_store_byte *
         (has_short_lines ? costs.transposed_store_factor : 1);
}

void set_memory_rates(Rates& rates, const KernelPlan& plan, const Costs& costs) {
  for (const Traffic& load : traffic_of(plan))
    (load.is_of_b ? rates.b_bytes_per_128 : rates.a_bytes_per_128) += load.bytes_per_128;
  const SchedulePlan& schedule = plan.schedule;
  if (schedule.tile.k <= line_depth(plan.gemm) && plan.mainloop.weights() == nullptr)
    rates.memory_bytes_per_ns = std::llround(costs.memory_bytes_per_ns / costs.shallow_factor);
  const int along_weights =
      plan.gemm.is_transposed() ? schedule.cluster_rows : schedule.cluster_cols;
  if (along_weights > 1) {
    rates.reload_divisor = std::llround(costs.apart_reload_divisor);
  } else {
    rates.tokens_per_read *= 2;  // A cluster shares them, or else two neighbouring SMs do.
  }
}

void set_ring_rates(Rates& rates, const KernelPlan& plan, const Card& card) {
  const Costs& costs = card.costs;
  const Units units(plan, card, plan.gemm.k);
  const double k_block = units.k_block();
  rates.k_block = std::llround(k_block);
  rates.straddling = std::llround(straddling_time(plan, card));
  const double shared = slowest_of({k_block, units.l2(true)});
  const double alone = slowest_of({k_block, units.l2(false)});
  const double unshared = slowest_of({k_block, units.arriving_lines() * costs.l2_line});
  rates.crowding = std::llround(shared) - rates.k_block;
  rates.lone_crowding = std::llround(alone) - std::llround(shared);
  rates.drift =
      std::llround((unshared - shared) *
                   (plan.schedule.cluster() == 1 ? costs.neighbour_drift : costs.multicast_drift));
  rates.idle_gain = std::llround(k_block * costs.idle_gain);
  if (plan.schedule.split.splits())
    rates.sharing = std::llround(k_block * (1 - costs.splitting_factor));
  rates.own_loads = std::llround(units.loads());
  rates.overhang = std::llround(costs.overhang * units.lines_deep());
  rates.between_tiles = std::llround(between_tiles(plan, costs));
  rates.first_and_last =
      std::llround(costs.first_and_last + (plan.schedule.cluster() > 1 ? costs.cluster_start : 0) +
                   units.arriving_lines() * costs.fill_line + last_stores(plan, costs));
  set_memory_rates(rates, plan, costs);
}

}  // namespace

double slowest_of(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += time * time * time * time;
  return std::sqrt(std::sqrt(sum));
}

Rates::Rates(const KernelPlan& plan, const Card& card)
    : part(static_cast<std::int64_t>(plan.accumulator_bytes() / card.costs.part_bytes_per_ns)),
      d_bytes_per_128(static_cast<int>(16 * bits_of(plan.gemm.d) * card.costs.write_factor)),
      tokens_per_read(plan.schedule.tile.extent(plan.gemm.is_transposed())),
      split_latency(std::llround(card.costs.split_latency)),
      memory_bytes_per_ns(std::llround(card.costs.memory_bytes_per_ns)),
      reload_divisor(std::llround(card.costs.reload_divisor)),
      idle_divisor(std::llround(card.costs.idle_divisor)),
      multiprocessors(card.multiprocessors) {
  (plan.specialised() != nullptr ? set_ring_rates : set_warp_rates)(*this, plan, card);
}

int least_k_blocks(const KernelPlan& plan) {
  const Rates rates(plan);
  return static_cast<int>(ceil_div(rates.split_latency / 2 + 3 * rates.part, rates.k_block));
}

Estimate::Estimate(const KernelPlan& plan, const Rates& rates, std::int64_t m, std::int64_t n,
                   std::int64_t k, int groups) {
  if (plan.gemm.is_transposed()) std::swap(m, n);
  const auto bounded = [](std::int64_t size) {
    return std::clamp<std::int64_t>(size, 1, largest_size);
  };
  const Sizes<std::int64_t> sizes = in_mean_groups<std::int64_t>(
      plan, {bounded(m), bounded(n), bounded(k), groups, rates.multiprocessors}, unnamed);
  const Load<std::int64_t> load = load_of(plan, sizes, unnamed);
  parts = static_cast<int>(parts_of(plan, load, unnamed));
  nanoseconds = static_cast<double>(
      cost::nanoseconds<std::int64_t>(plan, rates, sizes, load, parts, unnamed));
}

}  // namespace mmagen::cost
