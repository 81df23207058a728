// How long a kernel takes on a card. The planner chooses kernels with these formulas and the
// launcher picks among them with the same ones, so `Number` is an integer or a value of the IR, and
// `name(text, value)` gives a value a name where it is printed. docs/performance.md has the method
// behind the card's constants.
#pragma once

#include <algorithm>
#include <type_traits>

#include "plan/gemm/kernel_plan.hpp"
#include "plan/machine/card.hpp"

namespace mmagen::cost {

inline const Card& card_of(const KernelPlan& plan) { return card_for(*plan.mainloop.mma.target); }

/// What a plan says about its speed on a card, whatever the sizes. Times are in nanoseconds.
struct Rates {
  Rates(const KernelPlan& plan, const Card& card);
  explicit Rates(const KernelPlan& plan) : Rates(plan, card_of(plan)) {}

  std::int64_t k_block = 0;  ///< By whichever unit is slowest.
  std::int64_t straddling =
      0;                      ///< What a dynamic K adds to that, if its rows straddle cache lines.
  std::int64_t crowding = 0;  ///< What L2 adds to it while every SM is busy.
  std::int64_t lone_crowding = 0;  ///< What it adds further if one tile has all the tokens.
  std::int64_t drift = 0;          ///< And what it adds if `drifting_readers` tiles share them.
  std::int64_t idle_gain = 0;      ///< What it would take less if every other SM were idle.
  std::int64_t sharing = 0;        ///< What it takes less while an SM has all the CTAs that fit.
  std::int64_t own_loads = 0;      ///< The loads' part of a k-block.
  std::int64_t overhang = 0;  ///< What TMA adds for each row of a box that lies outside its matrix.
  std::int64_t between_tiles = 0;
  std::int64_t first_and_last = 0;  ///< From the launch to the first product, and the last stores.
  std::int64_t part = 0;            ///< To store or to add one part of a split tile.
  // What 128 elements of the instruction's A, and of its B, take in memory.
  int a_bytes_per_128 = 0;
  int b_bytes_per_128 = 0;
  int d_bytes_per_128 = 0;  ///< Counted as bytes that are read in the same time.
  int tokens_per_read = 0;  ///< The most for which the weights cross L2 only once.
  // See Costs.
  std::int64_t split_latency = 0;
  std::int64_t memory_bytes_per_ns = 0;
  std::int64_t reload_divisor = 0;
  std::int64_t idle_divisor = 0;
  int multiprocessors;
};
/// The more tiles read the same weights, up to so many, the less often they do so in step.
constexpr int drifting_readers = 16;
/// Rows that are a multiple of this load at full speed; unaligned ones are copied to be so.
constexpr int half_line_bytes = 64;

/// Units that are nearly equally busy get in each other's way, so this is a 4-norm.
double slowest_of(std::initializer_list<double> times);

/// The fewest k-blocks in a part of a split tile that pay for its reduction.
int least_k_blocks(const KernelPlan& plan);

/// As the kernel sees them, so m and n are swapped if it transposes.
template <class Number>
struct Sizes {
  Number m, n, k, batches, multiprocessors;
};

template <class Number>
struct Load {
  Number tiles;     ///< Of whole clusters.
  Number k_blocks;  ///< In each.
  Number resident;  ///< The clusters that run at once.
};

/// The time of two things that run together: the longer one, and a share of the shorter, which
/// grows to a quarter as the two become equal.
template <class Number>
Number overlap(const Number& a, const Number& b, auto name);

/// What the launcher does by calling functions.
template <class Number>
struct Calls {
  static Number least(Number a, Number b) { return std::min(a, b); }
  static Number most(Number a, Number b) { return std::max(a, b); }
  static Number overlapped(Number a, Number b) {
    return overlap(a, b, [](const char* /*name*/, Number value) { return value; });
  }
};
template <class Number>
Number least(const Number& a, const std::type_identity_t<Number>& b) {
  return Calls<Number>::least(a, b);
}
template <class Number>
Number most(const Number& a, const std::type_identity_t<Number>& b) {
  return Calls<Number>::most(a, b);
}

template <class Number>
Number overlap(const Number& a, const Number& b, auto name) {
  const Number longer = name("longer", most(a, b));
  const Number shorter = name("shorter", least(a, b));
  const Number sixteenths = name("sixteenths", shorter * 16 / (longer + 1));
  return longer + shorter * sixteenths * sixteenths / 1024;
}

/// The host does not know the groups' sizes, so a grouped gemm counts as a batch of its mean group.
/// `sizes` has the M, or the K, of all its groups together.
template <class Number>
Sizes<Number> in_mean_groups(const KernelPlan& plan, Sizes<Number> sizes, auto name) {
  if (!plan.gemm.options.is_grouped()) return sizes;
  Number& tokens = plan.gemm.is_transposed() ? sizes.n : sizes.m;
  Number& all = plan.gemm.options.groups_rows() ? tokens : sizes.k;
  if (plan.gemm.options.groups_rows())
    sizes.batches = name("groups_with_rows", least(sizes.batches, all));
  all = name("in_mean_group", (all + sizes.batches - 1) / sizes.batches);
  return sizes;
}

template <class Number>
Load<Number> load_of_tiles(const KernelPlan& plan, const Sizes<Number>& sizes, const Number& tiles,
                           auto name) {
  return {name("tiles", tiles), (sizes.k + (plan.schedule.tile.k - 1)) / plan.schedule.tile.k,
          name("resident", most(sizes.multiprocessors / plan.schedule.cluster(), 1))};
}

template <class Number>
Load<Number> load_of(const KernelPlan& plan, const Sizes<Number>& sizes, auto name) {
  const auto count = [](const Number& size, int each) { return (size + (each - 1)) / each; };
  const int height = plan.schedule.tile.m * plan.schedule.cluster_rows;
  const int width = plan.schedule.tile.n * plan.schedule.cluster_cols;
  Number tiles = count(sizes.m, height) * count(sizes.n, width) * sizes.batches;
  if (plan.gemm.options.groups_rows()) {
    const bool transposed = plan.gemm.is_transposed();
    const Number full = name("full_slabs", (transposed ? sizes.n : sizes.m) * sizes.batches /
                                               (transposed ? width : height));
    // Uneven groups leave half of their last slab empty, and a few small ones spill into a second.
    tiles = most(full + (sizes.batches + 1) / 2, sizes.batches + full / 8) *
            (transposed ? count(sizes.m, height) : count(sizes.n, width));
  }
  return load_of_tiles(plan, sizes, tiles, name);
}

/// The parts that each tile of the last wave is cut into.
template <class Number>
Number parts_of(const KernelPlan& plan, const Load<Number>& load, auto name) {
  if (!plan.schedule.split.splits()) return 1;
  const Number room = least(load.resident, plan.schedule.split.most_ctas / plan.schedule.cluster());
  const Number fit = name("parts_that_fit", room / ((load.tiles - 1) % load.resident + 1));
  return most(least(least(fit, load.k_blocks / plan.schedule.split.least_k_blocks),
                    plan.schedule.split.most_parts),
              1);
}

template <class Number>
Number nanoseconds(const KernelPlan& plan, const Rates& rates, const Sizes<Number>& sizes,
                   const Load<Number>& load, const Number& parts, auto name) {
  const bool transposed = plan.gemm.is_transposed();
  const Number& tokens = transposed ? sizes.n : sizes.m;
  const int tile_tokens = transposed ? plan.schedule.tile.n : plan.schedule.tile.m;
  const int cluster_tokens =
      tile_tokens * (transposed ? plan.schedule.cluster_cols : plan.schedule.cluster_rows);

  const Number row_bytes = sizes.k * (bits_of(plan.gemm.b.type) / 8);
  const Number k_block =
      name("k_block", rates.k_block + (least(row_bytes % half_line_bytes, 1) -
                                       least(row_bytes % Gemm::vector_bytes, 1)) *
                                          rates.straddling);
  const Number full_waves = name("full_waves", (load.tiles - 1) / load.resident);
  // A tile moves up to lie inside its matrix, if that is tall enough, but not to the left.
  Number rows_outside = transposed
                            ? least(cluster_tokens - 1 - (tokens - 1) % cluster_tokens, tile_tokens)
                            : most(tile_tokens - tokens, 0);
  if (plan.gemm.options.groups_rows()) rows_outside = 0;  // The next group's rows lie there.
  Number crowding = rates.crowding;
  if (rates.lone_crowding != 0 || rates.drift != 0) {
    const Number others =
        name("other_readers", least((tokens - 1) / tile_tokens, drifting_readers));
    crowding = name("crowding", crowding + (1 - least(others, 1)) * rates.lone_crowding +
                                    others * rates.drift / drifting_readers);
  }
  // In sixteenths of the SMs. L2's part falls quickly with them.
  const Number busy =
      name("busy", (load.tiles - full_waves * load.resident) * parts * 16 / load.resident);
  const Number last_k_block =
      name("last_k_block", most(rates.own_loads + rows_outside * rates.overhang,
                                k_block - rates.idle_gain * (16 - busy) / 16 +
                                    crowding * busy * busy * busy * busy / 65536));
  const Number full_products = name(
      "full_products",
      full_waves * (load.k_blocks * (k_block + crowding - rates.sharing) + rates.between_tiles));
  const Number last_products =
      name("last_products", (load.k_blocks + parts - 1) / parts * last_k_block);

  const auto bytes_of = [&](bool is_b) {
    const Number elements = (is_b ? sizes.n : sizes.m) * sizes.k;
    const int each = is_b ? rates.b_bytes_per_128 : rates.a_bytes_per_128;
    return each % 128 == 0 ? elements * (each / 128) : elements / 128 * each;
  };
  const Number weights = name("weights", bytes_of(!transposed));
  const Number bytes = name(
      "bytes", bytes_of(transposed) + weights +
                   least((tokens - 1) / rates.tokens_per_read, 1) * weights / rates.reload_divisor +
                   sizes.m * sizes.n / 128 * rates.d_bytes_per_128);
  // Among the cards of one target, memory is about as much faster as there are more SMs.
  const Number bandwidth = name("bandwidth", most(sizes.multiprocessors, 1) *
                                                 rates.memory_bytes_per_ns / rates.multiprocessors);
  // Fewer CTAs cannot keep the memory quite busy.
  const Number idle =
      name("idle", most(load.resident - load.tiles * parts, 0) * plan.schedule.cluster());
  const Number memory =
      name("memory", bytes * sizes.batches /
                         (bandwidth - least(idle * idle / rates.idle_divisor, bandwidth / 2)));
  const Number last_memory =
      name("last_memory", memory * (load.tiles - full_waves * load.resident) / load.tiles);

  Number together = Calls<Number>::overlapped(full_products, memory - last_memory) +
                    Calls<Number>::overlapped(last_products, last_memory) + rates.first_and_last;
  if (!plan.schedule.split.splits()) return together;
  return together + least(parts - 1, 1) * (rates.split_latency + (parts + 1) * rates.part);
}

/// Beyond these the formulas could overflow, and no choice changes any more.
constexpr int largest_size = 1 << 20;
constexpr int largest_batch = 256;

/// The formulas for one kernel on all of a card's SMs, at sizes as the spec has them.
struct Estimate {
  Estimate(const KernelPlan& plan, const Rates& rates, std::int64_t m, std::int64_t n,
           std::int64_t k, int groups = 1);
  Estimate(const KernelPlan& plan, std::int64_t m, std::int64_t n, std::int64_t k, int groups = 1)
      : Estimate(plan, Rates(plan), m, n, k, groups) {}

  int parts;
  double nanoseconds;
};

}  // namespace mmagen::cost
