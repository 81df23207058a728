#include "plan/gemm/tcgen05/instruction.hpp"

#include <algorithm>
#include <vector>

#include "catalog/features.hpp"
#include "catalog/nvidia/tcgen05.hpp"
#include "catalog/table.hpp"
#include "plan/gemm/instruction_choice.hpp"
#include "plan/gemm/specialised.hpp"
#include "plan/parts/tcgen05/stage.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

/// Any other N has the same types and K.
std::optional<Instruction> sample_instruction(const Gemm& gemm, const Target& target) {
  return tcgen05_instruction(target, tcgen05_request(gemm, 1, 64, /*in_their_orders=*/false));
}

}  // namespace

Gemm oriented_for_tcgen05(const Gemm& original, const Target& target, bool transposed) {
  Gemm gemm = as_multiplied(original, transposed);
  gemm.scales_in_instruction = gemm.has_block_scales();
  gemm.scales_in_instruction = gemm.scales_in_instruction && sample_instruction(gemm, target);
  return gemm;
}

Request tcgen05_request(const Gemm& gemm, int cta_group, int n, bool in_their_orders) {
  Request request = gemm.request();
  request.family = Family::tcgen05;
  request.m = cta_group * tensor_memory_lanes;
  request.n = n;
  request.layout_a = in_their_orders && !gemm.a.k_contiguous ? Order::col : Order::row;
  request.layout_b = in_their_orders && !gemm.b.k_contiguous ? Order::row : Order::col;
  request.a_from = gemm.expands_weights() ? Place::tensor : Place::shared;
  request.swizzle = Swizzle::bytes_128;
  request.cta_group = cta_group;
  request.weight_stationary = false;
  return request;
}

std::optional<Instruction> tcgen05_instruction(const Target& target, const Request& request) {
  std::vector<Entry> entries = matching(target, request);
  // A K of 96 does not divide a k-block.
  std::erase_if(entries, [](const Entry& each) { return each.form.k % 3 == 0; });
  if (entries.empty()) return std::nullopt;
  // The kinds that keep FP4 packed are twice as deep, and as fast.
  return std::ranges::max_element(entries, {}, [](const Entry& each) { return each.form.k; })
      ->describe();
}

bool tma_feeds_tcgen05(const Gemm& gemm, const Target& target) {
  const Instruction mma = present(sample_instruction(gemm, target));
  return tma_can_load(gemm, gemm.a, mma.a) && tma_can_load(gemm, gemm.b, mma.b);
}

bool tcgen05_serves(const Gemm& gemm, const Target& target) {
  if (!supports(target, Feature::tcgen05)) return false;
  const Gemm own = oriented_for_tcgen05(gemm, target, forced_transposition(gemm).value_or(false));
  const std::optional<Instruction> mma = sample_instruction(own, target);
  // Packing does not pad a sparse input's elements to bytes.
  if (!mma || (own.a.is_sparse() && mma->a.slot_bits != bits_of(mma->a.type))) return false;
  if (own.scales_partial_sums() &&
      (bits_of(own.accumulator) != 32 || own.shortest_block() < mma->form.k))
    return false;
  return tma_feeds_tcgen05(own, target) || !warp_instruction(gemm, target);
}

}  // namespace mmagen
