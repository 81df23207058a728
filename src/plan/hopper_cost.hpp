// How long a Hopper kernel takes. The planner chooses kernels with these formulas and the launcher
// picks among them with the same ones, so `Number` is an integer or a value of the IR, and
// `name(text, value)` gives a value a name where it is printed.
#pragma once

#include <algorithm>
#include <concepts>

#include "plan/hopper_plan.hpp"

namespace mmagen {

/// What a kernel's plan says about its speed. Times are nanoseconds on an H100.
template <class Number>
struct KernelRates {
  Number cluster;
  Number step_time;   ///< Of a block's tensor cores and shared memory, for one stage.
  Number step_bytes;  ///< What a block asks of L2 for it.
  Number tile_time;   ///< Of the epilogue, between two tiles.
  Number part_time;   ///< To store or to add one part of a split tile.
};
KernelRates<std::int64_t> rates_of(const HopperPlan& plan);

template <class Number>
struct Load {
  Number tiles;     ///< Of whole clusters.
  Number steps;     ///< In each.
  Number resident;  ///< The clusters that run at once.
};

namespace cost {

constexpr int l2_bytes_per_ns = 5000;
constexpr int memory_bytes_per_ns = 3000;
constexpr int split_latency = 1500;

template <class Number>
struct Extremes {
  static Number least(Number a, Number b) { return std::min(a, b); }
  static Number most(Number a, Number b) { return std::max(a, b); }
};
template <class Number>
Number least(const Number& a, const std::type_identity_t<Number>& b) {
  return Extremes<Number>::least(a, b);
}
template <class Number>
Number most(const Number& a, const std::type_identity_t<Number>& b) {
  return Extremes<Number>::most(a, b);
}

/// What one product must read and write.
template <class Number>
Number memory_bytes(const Gemm& gemm, const Number& m, const Number& n, const Number& k) {
  return (m + n) * k * (bits_of(gemm.a.type) / 8) + m * n * (bits_of(gemm.d) / 8);
}

/// The parts that each tile of the last wave is cut into.
template <class Number>
Number parts(const Load<Number>& load, const HopperPlan& plan, auto name) {
  const Number room =
      name("room", least(load.resident, HopperPlan::most_split_blocks / plan.cluster()));
  const Number last_wave = name("last_wave", (load.tiles - 1) % load.resident + 1);
  return most(least(least(room / last_wave, load.steps / plan.least_part_steps), plan.split_k), 1);
}

template <class Number>
Number nanoseconds(const Load<Number>& load, const Number& parts, const Number& memory_bytes,
                   const KernelRates<Number>& rates, auto name) {
  const auto step_among = [&](const Number& clusters) {
    return most(rates.step_time, clusters * rates.cluster * rates.step_bytes / l2_bytes_per_ns);
  };
  const Number full_waves = name("full_waves", (load.tiles - 1) / load.resident);
  const Number last_wave = name("last_wave", load.tiles - full_waves * load.resident);
  const Number products =
      name("products", full_waves * (load.steps * step_among(load.resident) + rates.tile_time) +
                           (load.steps + parts - 1) / parts * step_among(last_wave * parts));
  const Number memory = name("memory", memory_bytes / memory_bytes_per_ns);
  const Number splitting =
      name("splitting", least(parts - 1, 1) * (split_latency + (parts + 1) * rates.part_time));
  return most(products, memory) + least(products, memory) / 8 + splitting + rates.tile_time;
}

}  // namespace cost

/// The fewest steps in a part of a split tile that pay for its reduction.
int least_part_steps(const HopperPlan& plan);

/// As the spec has them, whether or not the kernel transposes.
struct GemmSizes {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
};

/// The formulas for one kernel, on an H100 SXM.
class CostModel {
 public:
  explicit CostModel(const HopperPlan& plan) : plan_(plan), rates_(rates_of(plan)) {}

  [[nodiscard]] int parts(const GemmSizes& sizes) const;
  [[nodiscard]] double nanoseconds(const GemmSizes& sizes) const;

 private:
  [[nodiscard]] Load<std::int64_t> load_of(GemmSizes sizes) const;

  const HopperPlan& plan_;
  KernelRates<std::int64_t> rates_;
};

}  // namespace mmagen
