#include "plan/warp_plan.hpp"

#include <bit>

#include "catalog/table.hpp"
#include "layout/paired_rows.hpp"
#include "plan/tuning.hpp"
#include "support/arithmetic.hpp"

namespace mmagen {
namespace {

using Tile = std::array<int, 3>;
constexpr int chunk_bytes = Gemm::vector_bytes;

/// Higher is better. 16 rows waste the least on small products.
auto merit_of(const Instruction& mma, const Gemm& gemm) {
  const Form& f = mma.form;
  const int orders_matched = static_cast<int>((f.layout_a == Order::row) == gemm.a.k_contiguous) +
                             static_cast<int>((f.layout_b == Order::col) == gemm.b.k_contiguous);
  // A longer f64 instruction's fragments would take the accumulators' registers.
  const int depth = f.a == Element::f64 ? -f.k : f.k;
  // Bytes without K contiguous are loaded one by one, each into a register.
  const bool is_unwieldy = !gemm.a.k_contiguous && !gemm.b.k_contiguous && bits_of(f.a) == 8 &&
                           bits_of(f.b) == 8 && mma.b.registers() > 4;
  return std::tuple(f.k <= gemm.shortest_block() || gemm.scales_in_instruction, !is_unwieldy,
                    mma.emulation.empty(), f.blocks == 1, f.m == 16, depth, orders_matched);
}

/// The instruction's A must be the sparse or the expanded input. Else a lane's adjacent results
/// should be adjacent in D.
Gemm oriented(Gemm gemm, const Target& target) {
  if (gemm.is_transposed()) gemm = gemm.transposed();
  gemm.b.k_contiguous |= gemm.b.type != gemm.b.multiplied_as;  // As packing leaves it.
  if (gemm.expands_weights()) return gemm.transposed();
  if (gemm.a.is_sparse() || gemm.b.is_sparse())
    return gemm.b.is_sparse() ? gemm.transposed() : gemm;
  const bool in_rows = target.vendor() == Vendor::nvidia || target.generation == Generation::rdna3;
  return in_rows == (gemm.layout_d == Order::row) ? gemm : gemm.transposed();
}

int registers_allowed(const WarpPlan& plan) {
  const Target& target = *plan.mma.target;
  // ptxas needs the rest to expand an emulated instruction.
  const int if_emulated = is_sparse(plan.mma.form) ? 110 : 150;
  const int in_thread = plan.mma.emulation.empty() ? target.registers : if_emulated;
  if (target.vendor() == Vendor::nvidia) return std::min(in_thread, 65536 / plan.threads());
  // Past 256, CDNA's registers hold only accumulators. Half of gfx125x's leave room for two waves.
  return std::min(target.generation == Generation::gfx125 ? 512 : 256, 131072 / plan.threads());
}

/// An estimate: the accumulators, two slices of fragments, the copies in flight, and addresses.
int registers_needed(const WarpPlan& plan) {
  const int width = plan.mma.d.register_bits() / 32;
  const bool on_amd = plan.mma.target->vendor() == Vendor::amd;
  int count = plan.accumulators() * width + (on_amd ? 56 : 40);
  if (plan.gemm.scales_partial_sums()) {
    count += plan.accumulators() * 5 / 4;  // The totals, and the scales.
  } else if (plan.gemm.needs_promotion(plan.mma)) {
    count += 32;  // For the products not yet added.
  }
  if (plan.gemm.expands_weights())
    count += plan.plane(Role::a).instructions * plan.mma.a.registers();
  // AMD's back end starts the next slice's loads early.
  const int slices_in_flight = on_amd ? 2 : 1;
  for (const Plane& plane : plan.planes) {
    const int fragments = plane.instructions * plane.registers * width;
    count += 2 * fragments;
    // Elements that are loaded one by one need addresses, and each a register until it is packed.
    if (plane.fetch == Fetch::runs && !plane.k_contiguous) count += fragments + 16;
    if (plane.load_bytes() < 4)
      count += slices_in_flight * plane.instructions * plane.loads.slots() * plane.run *
               plane.bits / 8 / plane.load_bytes();
    const int per_register = plane.role >= Role::scale_a ? plane.bits / 8 : 4;
    if (!plane.asynchronous)
      count += 2 * ceil_div(plane.tile.bytes(), per_register * plan.threads());
  }
  // The epilogue widens f16 accumulators.
  return std::max(
      count, plan.accumulators() * 32 / std::min(bits_of(plan.gemm.accumulator), 32) * width + 96);
}

/// A tile has whole chunks, and lies inside the padding.
bool covers_weights(const WarpPlan& plan) {
  const WeightFormat format(plan.gemm, plan.mma);
  const int depth = plan.tile[2];
  return plan.tile[0] <= WeightFormat::n_multiple && depth <= WeightFormat::k_multiple &&
         depth >= format.chunk_k() && format.code_bytes(depth) <= plan.threads() * chunk_bytes;
}

bool covers(const WarpPlan& plan) {
  const Position size = product_size(plan.mma);
  const auto lines_are_chunks = [&](const GemmInput& input, int extent) {
    if (input.is_expanded()) return covers_weights(plan);
    const int length = input.k_contiguous || input.is_sparse() || bits_of(input.type) < 8
                           ? plan.tile[2] / (input.is_sparse() ? 2 : 1)
                           : extent;
    const int bytes = length * bits_of(input.type) / 8;
    return bytes % chunk_bytes == 0 && bytes <= plan.threads() * chunk_bytes;
  };
  return std::ranges::all_of(
             plan.tile,
             [](int side) { return std::has_single_bit(static_cast<unsigned>(side)); }) &&
         plan.tile[0] >= plan.warps[0] * size.row && plan.tile[1] >= plan.warps[1] * size.col &&
         plan.tile[2] >= plan.mma.form.k && plan.slices() <= 16 &&
         lines_are_chunks(plan.gemm.a, plan.tile[0]) && lines_are_chunks(plan.gemm.b, plan.tile[1]);
}

/// With the fewest warps, from four to `most_warps`, whose registers hold the tile; or fewer, if it
/// is tiny.
std::optional<WarpPlan> with_tile(WarpPlan plan, const Tile& tile, int most_warps) {
  plan.tile = tile;
  for (const int count : {4, 8, 16, 2, 1}) {
    plan.warps = {1, 1};
    // Warps that lie side by side each expand the same weights.
    const int tie_break = plan.gemm.expands_weights() ? 1 : 0;
    while (plan.warps[0] * plan.warps[1] < count)
      plan.warps.at(tile[0] / plan.warps[0] + tie_break > tile[1] / plan.warps[1] ? 0 : 1) *= 2;
    if (count > most_warps || !covers(plan)) continue;
    plan.planes = planes_for(plan.gemm, plan.mma, plan);
    const bool is_smallest = plan.accumulators() == plan.mma.d.registers() && count == 1;
    if (is_smallest || registers_needed(plan) <= registers_allowed(plan)) return plan;
  }
  return std::nullopt;
}

WarpPlan with_stages(WarpPlan plan, int stages) {
  plan.stages = stages;
  plan.planes = planes_for(plan.gemm, plan.mma, plan);
  return plan;
}

int stages_within(const WarpPlan& plan, int bytes) {
  int per_stage = 0;
  for (const Plane& plane : plan.planes)
    per_stage += plane.asynchronous ? round_up(plane.tile.bytes(), 128) : 0;
  if (per_stage == 0) return plan.shared_bytes() <= bytes ? 2 : 0;
  const int spare = bytes - plan.shared_bytes() + plan.stages * per_stage;
  return std::max(spare, 0) / per_stage;
}

/// What a block can have on every GPU that runs the target's code.
int portable_shared_bytes(const Target& target) {
  int bytes = target.shared_bytes;
  for (const Target* other : all_targets()) {
    if (target.covers(*other)) bytes = std::min(bytes, other->shared_bytes);
  }
  return bytes;
}

/// Whether `bytes` hold three stages of 256 x 128 tiles with lines of 128 bytes.
bool has_room(const Target& target, int bytes) {
  return target.sm >= 80 && bytes >= 3 * (256 + 128) * 128;
}

/// Lines of 128 bytes use whole cache lines, but take too much room where shared memory is small or
/// registers carry the copies.
int usual_depth(const WarpPlan& plan, int allowed_bytes) {
  const Instruction& mma = plan.mma;
  const int line_bits = has_room(*mma.target, allowed_bytes) ? 1024 : 512;
  const int widest = std::max(mma.a.slot_bits, mma.b.slot_bits);
  int depth = std::max(static_cast<int>(std::bit_floor(static_cast<unsigned>(line_bits / widest))),
                       mma.form.k);
  while (depth * stored_k(mma.form) / mma.form.k * bits_of(mma.form.a) % (8 * chunk_bytes) != 0)
    depth *= 2;
  if (plan.gemm.expands_weights()) depth = std::max(depth, WeightFormat(plan.gemm, mma).chunk_k());
  return depth;
}

WarpPlan usual_plan(const WarpPlan& start, Duty duty, int allowed_bytes) {
  const Position size = product_size(start.mma);
  // Lines along M or N stay long enough to be swizzled over all the banks.
  const auto within = [&](int side, const std::optional<int>& fixed, const GemmInput& input) {
    int least = std::max({input.k_contiguous ? 0 : 1024 / bits_of(input.type), 16, size.row});
    if (input.is_expanded()) least = 32;  // One warp alone may not copy a whole line of codes.
    return std::min(
        side, std::max(static_cast<int>(std::bit_ceil(static_cast<unsigned>(fixed.value_or(side)))),
                       least));
  };
  const int depth = usual_depth(start, allowed_bytes);
  const Target& target = *start.mma.target;
  const int largest = has_room(target, target.shared_bytes) ? 256 * 128 : 128 * 128;
  for (int area = duty == Duty::main ? largest : 64 * 64; area >= size.row * size.col; area /= 2) {
    const int m = 1 << (static_cast<int>(std::bit_width(static_cast<unsigned>(area))) / 2);
    const Tile tile{within(m, start.gemm.m, start.gemm.a),
                    within(area / m, start.gemm.n, start.gemm.b), depth};
    const std::optional<WarpPlan> plan = with_tile(start, tile, 8);
    if (plan && stages_within(*plan, allowed_bytes) >= 2) return *plan;
  }
  fail(Exit::bug, "no tile fits {}", start.mma.mnemonic);
}

/// Any plan that shares its packed values with wgmma kernels can read them so.
bool pairs_rows(const WarpPlan& plan) {
  const Target& target = *plan.mma.target;
  const StagedTile& values = plan.planes.front().tile;
  return plan.gemm.a.is_sparse() && target.sm == 90 && target.reach == Reach::exact &&
         values.line_bytes % paired_rows::piece_bytes == 0 &&
         plan.threads() / values.chunks_per_line() % paired_rows::period == 0;
}

/// Two blocks on a multiprocessor hide each other's barriers, if each can still have three stages.
int usual_stages(const WarpPlan& plan, int allowed_bytes) {
  constexpr int reserved_bytes = 1024;
  const int for_two = stages_within(plan, plan.mma.target->shared_bytes / 2 - reserved_bytes);
  return std::min({for_two >= 3 ? for_two : 4, stages_within(plan, allowed_bytes), 4});
}

}  // namespace

const Plane& WarpPlan::plane(Role role) const {
  return *std::ranges::find(planes, role, &Plane::role);
}

int WarpPlan::accumulators() const {
  return plane(Role::a).instructions * plane(Role::b).instructions * mma.d.registers();
}

int WarpPlan::shared_bytes() const {
  return planes.back().offset + planes.back().stages * planes.back().tile.bytes();
}

std::optional<Instruction> warp_instruction(const Gemm& gemm, const Target& target) {
  const Gemm as_multiplied = oriented(gemm, target);
  Request request = as_multiplied.request();
  request.wave = target.waves.front();
  if (target.vendor() == Vendor::nvidia) request.family = Family::mma;
  if (target.vendor() == Vendor::amd) request.blocks = 1;
  std::optional<Instruction> best;
  for (const Entry& entry : matching(target, request)) {
    const Instruction mma = entry.describe();
    if (!best || merit_of(mma, as_multiplied) > merit_of(*best, as_multiplied)) best = mma;
  }
  return best;
}

WeightFormat weight_format(const Gemm& gemm, const Target& target) {
  return {gemm, present(warp_instruction(gemm, target))};
}

WarpPlan plan_warps(const Gemm& gemm, const Target& target, const Tuning& tuning, Duty duty) {
  constexpr int usual_band = 8;
  const WarpPlan start{{.stages = 2},
                       oriented(gemm, target),
                       present(warp_instruction(gemm, target)),
                       tuning.band.value_or(usual_band)};
  int allowed_bytes = portable_shared_bytes(target);
  WarpPlan plan = usual_plan(start, duty, allowed_bytes);
  // Such a tuning was made for the target's own GPU, and may use all that it has.
  if (tuning.tile || tuning.stages.value_or(0) > stages_within(plan, allowed_bytes)) {
    allowed_bytes = target.shared_bytes;
    plan = usual_plan(start, duty, allowed_bytes);
  }
  if (tuning.tile) {
    const std::optional<WarpPlan> tuned =
        with_tile(start, tile_as_seen(start.gemm, *tuning.tile), 16);
    if (!tuned) {
      refuse_tile(
          start.gemm, plan.tile,
          formatted("its sides must be powers of two{}, it must hold whole instructions and "
                    "16-byte chunks, and its accumulators must fit in registers",
                    gemm.expands_weights() ? " with n up to 256" : ""));
    }
    if (stages_within(*tuned, target.shared_bytes) < 2) {
      refuse_tile(start.gemm, plan.tile,
                  formatted("two stages need {} bytes of shared memory and {} allows {}",
                            tuned->shared_bytes(), target, target.shared_bytes));
    }
    plan = *tuned;
  }
  const int most = stages_within(plan, target.shared_bytes);
  const int stages = tuning.stages.value_or(usual_stages(plan, allowed_bytes));
  if (stages > 2 && !plan.planes.front().asynchronous)
    refuse("no_such_stages", "tuning.stages", "{} copies through registers, in 2 stages", target);
  plan = with_stages(plan, stages);
  check_stages(stages, most, plan.shared_bytes(), target);
  plan.planes.front().pairs_rows = pairs_rows(plan);
  return plan;
}

}  // namespace mmagen
