#include "plan/hopper_cost.hpp"

#include "support/arithmetic.hpp"

namespace mmagen {
namespace {

constexpr int multiprocessors = 132;

std::int64_t unnamed(const char* /*name*/, std::int64_t value) { return value; }

}  // namespace

KernelRates<std::int64_t> rates_of(const HopperPlan& plan) {
  const double cycles_per_ns = 1.6;
  const double bytes = bits_of(plan.gemm.a.type) / 8.0;
  const double lines = plan.tile_k * bytes / 128;
  const double strips = plan.tile_m / 64.0;
  const double tensor = strips * lines * plan.tile_n * (bytes == 8 ? 8 : 2);
  const double shared = strips * lines * (64 + plan.tile_n);
  return {.cluster = plan.cluster(),
          .step_time = static_cast<std::int64_t>(
              (std::max(tensor, shared * 1.2) + 0.1 * shared + 30) / cycles_per_ns),
          .step_bytes =
              plan.a_tile.bytes() / plan.cluster_cols + plan.b_tile.bytes() / plan.cluster_rows,
          .tile_time = plan.tile_m * plan.tile_n / 32,
          .part_time = plan.sums_bytes() / 80};
}

int least_part_steps(const HopperPlan& plan) {
  const KernelRates<std::int64_t> rates = rates_of(plan);
  return static_cast<int>(ceil_div(cost::split_latency + 3 * rates.part_time, rates.step_time));
}

Load<std::int64_t> CostModel::load_of(GemmSizes sizes) const {
  if (plan_.gemm.is_transposed()) std::swap(sizes.m, sizes.n);
  return {ceil_div(sizes.m, plan_.tile_m * plan_.cluster_rows) *
              ceil_div(sizes.n, plan_.tile_n * plan_.cluster_cols),
          ceil_div(sizes.k, plan_.tile_k), multiprocessors / plan_.cluster()};
}

int CostModel::parts(const GemmSizes& sizes) const {
  return static_cast<int>(cost::parts(load_of(sizes), plan_, unnamed));
}

double CostModel::nanoseconds(const GemmSizes& sizes) const {
  return static_cast<double>(cost::nanoseconds<std::int64_t>(
      load_of(sizes), parts(sizes), cost::memory_bytes(plan_.gemm, sizes.m, sizes.n, sizes.k),
      rates_, unnamed));
}

}  // namespace mmagen
