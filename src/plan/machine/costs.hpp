// The constants of the cost model in plan/gemm/cost.cpp. They are nanoseconds on one SM, unless a
// name says otherwise. A line is 128 bytes, and `alone` is for a CTA with one consumer, whose waits
// no other fills.
#pragma once

#include <array>
#include <string_view>
#include <utility>

namespace mmagen {

struct Costs {
  /// wgmma: one column of an atom, over a line of K.
  double tensor_column = 0;
  /// Multiplies `tensor_column` for instructions that each warp issues itself.
  double warp_mma_factor = 0;
  /// Multiplies the dense time of a sparse product.
  double sparse_factor = 0;
  /// In its place if the loop promotes, which takes as long as for a dense one.
  double sparse_promotion_factor = 0;
  double f64_factor = 0;
  double f64_factor_alone = 0;
  double promotion_factor = 0;
  double promotion_factor_alone = 0;
  /// Adding up an atom's partial sums, for a line of K.
  double promotion_alone = 0;
  /// Multiplies the time of the products if each column has its own scale along K.
  double column_scales_factor = 0;
  /// The same for each halving below 64 of the columns that share one.
  double fine_scales_factor = 0;
  /// Of the loads of scales along K, which serve several promotion intervals.
  double scale_latency = 0;
  /// Expanding an atom's narrow weights, for a line of K.
  double expansion = 0;
  double expansion_alone = 0;
  /// The share of the shorter of expanding and multiplying that the longer does not hide.
  double expansion_overlap = 0;
  /// Multiplies the time of expanding, if that is to 8 bits.
  double byte_expansion_factor = 0;
  /// From one k-block to the next.
  double handover = 0;
  double handover_alone = 0;
  double handover_f64 = 0;
  double handover_promoting = 0;
  double handover_expanding = 0;
  /// A line's way into shared memory.
  double arrival = 0;
  /// A line's way from there into the tensor cores.
  double shared_read = 0;
  /// Multiplies that for a line of the instruction's A.
  double a_read_factor = 0;
  /// Of a k-block's loads. More stages hide more of it.
  double load_latency = 0;
  /// What multicast adds to that.
  double cluster_latency = 0;
  /// For a line of a TMA box.
  double request = 0;
  /// The same, if it straddles two of L2's lines.
  double straddling_request = 0;
  /// What each line that a CTA requests adds to a k-block, whatever else is slowest.
  double issue = 0;
  /// For a line that an SM takes from L2, while all the others do so too.
  double l2_line = 0;
  /// These multiply that: for weights that a neighbouring SM loads too, and for tokens that are
  /// multicast.
  double neighbour_factor = 0;
  double multicast_factor = 0;
  /// The share of what either saves that is lost where many tiles read the same weights.
  double neighbour_drift = 0;
  double multicast_drift = 0;
  /// For a line of a box that lies outside its matrix.
  double overhang = 0;
  double between_tiles = 0;
  /// Of D, between two tiles.
  double store_byte = 0;
  /// These multiply that: if the tile is stored by columns, and if the loop promotes.
  double transposed_byte_factor = 0;
  double promoting_byte_factor = 0;
  /// Multiplies all the time between tiles, which a third consumer partly fills.
  double three_consumers_factor = 0;
  /// From the launch to the first product, and from the last one to the end.
  double first_and_last = 0;
  /// What a cluster adds to that.
  double cluster_start = 0;
  /// For each line of the first stage.
  double fill_line = 0;
  double last_store_byte = 0;
  /// Multiplies that if each warp stores its columns by itself.
  double transposed_store_factor = 0;
  /// Multiplies the two costs of a byte if lanes store D themselves.
  double direct_store_factor = 0;
  /// The same if they find the scales of its blocks.
  double quantising_factor = 0;
  /// Of D, in a kernel that is not warp-specialised.
  double warp_store_byte = 0;
  /// Of split-K's reduction.
  double split_latency = 0;
  /// To store or to add a part of a split tile.
  double part_bytes_per_ns = 0;
  double memory_bytes_per_ns = 0;
  /// These multiply bytes: those that are written, and all if a stage is only a line deep.
  double write_factor = 0;
  double shallow_factor = 0;
  /// Weights that several clusters load count once more, divided by this.
  double reload_divisor = 0;
  /// In its place if each cluster multicasts the other input, and so is alone with its weights.
  double apart_reload_divisor = 0;
  /// The memory's rate falls by the square of the idle SMs, over this.
  double idle_divisor = 0;
  /// The share of a k-block that it would save with every other SM idle, mostly by a faster clock.
  double idle_gain = 0;
  /// These multiply the time of a k-block: with two atoms for each consumer, with three consumers,
  /// with three stages, and in the whole tiles of a kernel that can split K.
  double two_atoms_factor = 0;
  double three_atoms_factor = 0;
  double three_stages_factor = 0;
  double splitting_factor = 0;
};

/// As a card's file names them.
inline constexpr auto cost_keys = std::to_array<std::pair<std::string_view, double Costs::*>>({
    {"tensor_column", &Costs::tensor_column},
    {"warp_mma_factor", &Costs::warp_mma_factor},
    {"sparse_factor", &Costs::sparse_factor},
    {"sparse_promotion_factor", &Costs::sparse_promotion_factor},
    {"f64_factor", &Costs::f64_factor},
    {"f64_factor_alone", &Costs::f64_factor_alone},
    {"promotion_factor", &Costs::promotion_factor},
    {"promotion_factor_alone", &Costs::promotion_factor_alone},
    {"promotion_alone", &Costs::promotion_alone},
    {"column_scales_factor", &Costs::column_scales_factor},
    {"fine_scales_factor", &Costs::fine_scales_factor},
    {"scale_latency", &Costs::scale_latency},
    {"expansion", &Costs::expansion},
    {"expansion_alone", &Costs::expansion_alone},
    {"expansion_overlap", &Costs::expansion_overlap},
    {"byte_expansion_factor", &Costs::byte_expansion_factor},
    {"handover", &Costs::handover},
    {"handover_alone", &Costs::handover_alone},
    {"handover_f64", &Costs::handover_f64},
    {"handover_promoting", &Costs::handover_promoting},
    {"handover_expanding", &Costs::handover_expanding},
    {"arrival", &Costs::arrival},
    {"shared_read", &Costs::shared_read},
    {"a_read_factor", &Costs::a_read_factor},
    {"load_latency", &Costs::load_latency},
    {"cluster_latency", &Costs::cluster_latency},
    {"request", &Costs::request},
    {"straddling_request", &Costs::straddling_request},
    {"issue", &Costs::issue},
    {"l2_line", &Costs::l2_line},
    {"neighbour_factor", &Costs::neighbour_factor},
    {"multicast_factor", &Costs::multicast_factor},
    {"neighbour_drift", &Costs::neighbour_drift},
    {"multicast_drift", &Costs::multicast_drift},
    {"overhang", &Costs::overhang},
    {"between_tiles", &Costs::between_tiles},
    {"store_byte", &Costs::store_byte},
    {"transposed_byte_factor", &Costs::transposed_byte_factor},
    {"promoting_byte_factor", &Costs::promoting_byte_factor},
    {"three_consumers_factor", &Costs::three_consumers_factor},
    {"first_and_last", &Costs::first_and_last},
    {"cluster_start", &Costs::cluster_start},
    {"fill_line", &Costs::fill_line},
    {"last_store_byte", &Costs::last_store_byte},
    {"transposed_store_factor", &Costs::transposed_store_factor},
    {"direct_store_factor", &Costs::direct_store_factor},
    {"quantising_factor", &Costs::quantising_factor},
    {"warp_store_byte", &Costs::warp_store_byte},
    {"split_latency", &Costs::split_latency},
    {"part_bytes_per_ns", &Costs::part_bytes_per_ns},
    {"memory_bytes_per_ns", &Costs::memory_bytes_per_ns},
    {"write_factor", &Costs::write_factor},
    {"shallow_factor", &Costs::shallow_factor},
    {"reload_divisor", &Costs::reload_divisor},
    {"apart_reload_divisor", &Costs::apart_reload_divisor},
    {"idle_divisor", &Costs::idle_divisor},
    {"idle_gain", &Costs::idle_gain},
    {"two_atoms_factor", &Costs::two_atoms_factor},
    {"three_atoms_factor", &Costs::three_atoms_factor},
    {"three_stages_factor", &Costs::three_stages_factor},
    {"splitting_factor", &Costs::splitting_factor},
});
static_assert(sizeof(Costs) == cost_keys.size() * sizeof(double));

}  // namespace mmagen
