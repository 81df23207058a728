#include "plan/plane.hpp"

#include <bit>
#include <numeric>

#include "layout/banks.hpp"
#include "plan/weight_format.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

using Digits = std::vector<Digit>;
constexpr int chunk_bytes = Gemm::vector_bytes;

Position times(Position step, int count) { return {step.row * count, step.col * count}; }
Position flipped(Position step) { return {step.col, step.row}; }
bool belongs_to_b(Role role) { return role == Role::b || role == Role::scale_b; }

/// Every radix of these instructions is a power of two.
Digits in_bits(const Digits& digits) {
  Digits bits;
  for (const Digit& digit : digits) {
    for (int below = 1; below < digit.radix; below *= 2)
      bits.push_back({2, times(digit.step, below)});
  }
  return bits;
}

/// With a row for each m or n, and K along it. A lane that the hardware ignores loads a copy.
Layout along_k(const Instruction& mma, Role role) {
  Layout layout = single_product(mma, role);
  if (belongs_to_b(role)) layout = layout.transposed();
  std::erase_if(layout.slot, [](const Digit& digit) { return digit.only.has_value(); });
  return {in_bits(layout.lane), in_bits(layout.slot)};
}

/// Takes the leading slots that lie side by side in a line, up to `most`.
int take_run(Digits& slots, int most) {
  int run = 1;
  while (run < most && !slots.empty() && slots.front().step == cols(run)) {
    slots.erase(slots.begin());
    run *= 2;
  }
  return run;
}

bool fits_ldmatrix(const Plane& plane, const Layout& layout, const Target& target) {
  if (target.sm < 75 || plane.bits != plane.slot_bits || plane.bits > 32) return false;
  const int per_register = 32 / plane.bits;
  Digits slots = layout.slot;
  return (plane.k_contiguous || plane.bits == 16) &&
         take_run(slots, per_register) == per_register &&
         layout.lane == in_bits({{4, cols(per_register)}, {8, rows(1)}});
}

/// A register is a matrix, so the low digits of the registers become the high ones of the lanes.
void use_ldmatrix(Plane& plane, Layout layout) {
  take_run(layout.slot, 32 / plane.bits);
  if (!plane.k_contiguous) layout = layout.transposed();
  Digits matrices = layout.slot;
  std::ranges::copy(in_bits({{plane.instructions, plane.per_instruction}}),
                    std::back_inserter(matrices));
  plane.fetch = plane.k_contiguous ? Fetch::matrices : Fetch::transposed_matrices;
  plane.loads.lane = {{8, rows(1)}};
  for (; plane.run < 4 && !matrices.empty(); plane.run *= 2) {
    plane.loads.lane.push_back(matrices.front());
    matrices.erase(matrices.begin());
  }
  plane.loads.lane.push_back(copies(4 / plane.run));
  plane.loads.slot = matrices;
}

void use_runs(Plane& plane, Layout layout) {
  plane.run = take_run(layout.slot, plane.bits == plane.slot_bits ? 256 : 32 / plane.slot_bits);
  plane.loads = layout;
}

/// Of the first load and the first store. The others differ from them by an XOR, which changes
/// nothing.
std::int64_t conflicts_of(const Plane& plane) {
  const StagedTile& tile = plane.tile;
  std::vector<std::int64_t> loads;
  std::vector<std::int64_t> stores;
  for (int lane = 0; lane < plane.loads.lanes(); ++lane) {
    const Position at = present(plane.loads.at(lane, 0));
    loads.push_back(tile.offset(at.row, at.col * plane.bits / 8));
    const int byte = lane % tile.chunks_per_line() * chunk_bytes;
    stores.push_back(byte < tile.line_bytes ? tile.offset(lane / tile.chunks_per_line(), byte)
                                            : -1);
  }
  // What is stored once is loaded by several warps.
  return 4 * bank_use(loads, plane.load_bytes()).conflicts +
         bank_use(stores, tile.piece_bytes()).conflicts;
}

/// The simplest of those with the fewest conflicts.
void choose_swizzle(Plane& plane) {
  const int smallest = plane.asynchronous ? chunk_bytes : std::max(plane.load_bytes(), 4);
  Plane candidate = plane;
  StagedTile& tile = candidate.tile;
  std::int64_t fewest = conflicts_of(plane);
  for (const int granule : {16, 32, 64, 8, 4}) {
    tile.granule = granule;
    if (granule < smallest) continue;
    for (tile.period = 2; tile.period * granule <= std::min(tile.pitch, 128); tile.period *= 2) {
      for (tile.every = 1; tile.every * tile.period <= tile.lines && fewest > 0; tile.every *= 2) {
        const std::int64_t conflicts = conflicts_of(candidate);
        if (conflicts < fewest) plane.tile = tile;
        fewest = std::min(fewest, conflicts);
      }
    }
  }
}

StagedTile tile_of(int lines, int line_bytes) {
  return {lines, line_bytes, static_cast<int>(std::bit_ceil(static_cast<unsigned>(line_bytes)))};
}

class Planner {
 public:
  Planner(const Gemm& gemm, const Instruction& mma, const Tiling& tiling, Role role)
      : mma_(mma),
        input_(belongs_to_b(role) ? gemm.b : gemm.a),
        side_(belongs_to_b(role) ? product_size(mma).col : product_size(mma).row),
        extent_(tiling.tile.at(belongs_to_b(role) ? 1 : 0)),
        slices_(tiling.tile[2] / mma.form.k) {
    const Operand& operand = *mma.operand(role);
    plane_ = {.role = role,
              .bits = bits_of(operand.type),
              .asynchronous = mma.target->sm >= 80 && role < Role::scale_a,
              .instructions = extent_ / side_ / tiling.warps.at(belongs_to_b(role) ? 1 : 0),
              .registers = operand.registers(),
              .slot_bits = operand.slot_bits,
              .bit_offset = operand.bit_offset};
    plane_.stages = plane_.asynchronous ? tiling.stages : 2;
  }

  Plane plan() {
    if (plane_.role == Role::metadata) {
      plan_metadata();
    } else if (plane_.role >= Role::scale_a) {
      plan_scales();
    } else {
      plan_values();
    }
    plane_.loads = plane_.loads.simplified();
    return plane_;
  }

 private:
  void plan_values() {
    // Packing puts K along the lines, and so does the copy of a type narrower than a byte.
    plane_.k_contiguous = input_.k_contiguous || input_.is_sparse() || plane_.bits < 8;
    const int depth = plane_.role == Role::a ? stored_k(mma_.form) : mma_.form.k;
    const auto oriented = [&](Position at) { return plane_.k_contiguous ? at : flipped(at); };
    const Position size = oriented({extent_, slices_ * depth});
    plane_.tile = tile_of(size.row, size.col * plane_.bits / 8);
    plane_.per_instruction = oriented(rows(side_));
    plane_.per_slice = oriented(cols(depth));
    const Layout layout = along_k(mma_, plane_.role);
    if (fits_ldmatrix(plane_, layout, *mma_.target)) {
      use_ldmatrix(plane_, layout);
    } else {
      use_runs(plane_, plane_.k_contiguous ? layout : layout.transposed());
    }
    choose_swizzle(plane_);
    // A short line may have too few places to trade.
    while (conflicts_of(plane_) > 0 && plane_.tile.pitch < 128) {
      plane_.tile.pitch *= 2;
      choose_swizzle(plane_);
    }
  }

  /// Packing has left each lane's registers ready: a line has an instruction's rows, slice by
  /// slice.
  void plan_metadata() {
    const Layout packed = packed_metadata(mma_);
    const int words = packed.extent().col;
    plane_.bits = plane_.slot_bits = 32;
    plane_.tile = tile_of(extent_ / side_, slices_ * words * 4);
    plane_.per_instruction = rows(1);
    plane_.per_slice = cols(words);
    use_runs(plane_, packed);
  }

  /// A line has one slice's scales of every row, so that lanes read adjacent bytes.
  void plan_scales() {
    const int count = mma_.form.k / mma_.form.scale_block;
    plane_.tile = tile_of(slices_, extent_ * count);
    plane_.per_instruction = cols(side_ * count);
    plane_.per_slice = rows(1);
    Layout layout = along_k(mma_, plane_.role);
    for (Digits* digits : {&layout.lane, &layout.slot}) {
      for (Digit& digit : *digits) digit.step = cols(digit.step.row * count + digit.step.col);
    }
    use_runs(plane_, layout);
  }

  const Instruction& mma_;
  const GemmInput& input_;
  int side_;    ///< An instruction's rows of A or columns of B,
  int extent_;  ///< and the tile's.
  int slices_;
  Plane plane_;
};

/// Packing has given each lane adjacent bytes, so there is no swizzle.
Plane weight_plane(const WeightFormat& format, const Tiling& tiling, Content content) {
  const bool is_codes = content == Content::codes;
  const bool asynchronous = format.target->sm >= 80;
  const int lines = tiling.tile[0] / format.rows;
  const int depth = tiling.tile[2];
  return {.role = is_codes ? Role::a : Role::metadata,
          .content = content,
          .bits = 32,
          .asynchronous = asynchronous,
          .tile = tile_of(lines, is_codes ? format.code_bytes(depth) : format.factor_bytes(depth)),
          .stages = asynchronous ? tiling.stages : 2,
          .steps_per_tile = is_codes ? 1 : std::max(format.group_k / depth, 1),
          .slices_per_load = is_codes
                                 ? format.chunk_slices()
                                 : std::max(std::min(format.group_k, depth) / format.slice_k, 1),
          .instructions = lines / tiling.warps[0],
          .registers = is_codes ? WeightFormat::chunk_words : format.factor_registers()};
}

Plane sum_scales_plane(const Gemm& gemm, const Instruction& mma, const Tiling& tiling, Role role) {
  // FP8's own sums may be short.
  const int depth = std::min({gemm.shortest_block(), tiling.tile[2], std::max(mma.form.k, 128)});
  return {.role = role,
          .content = Content::sum_scales,
          .bits = 32,
          .tile = tile_of(tiling.tile[2] / depth, 4 * tiling.tile.at(belongs_to_b(role) ? 1 : 0)),
          .stages = 3,  // A step's last line is read after the barrier that ends the step.
          .slices_per_load = depth / mma.form.k};
}

std::optional<Plane> plane_for(const Gemm& gemm, const Instruction& mma, const Tiling& tiling,
                               Role role) {
  if (gemm.expands_weights() && (role == Role::a || role == Role::metadata)) {
    const WeightFormat format(gemm, mma);
    if (role == Role::a) return weight_plane(format, tiling, Content::codes);
    if (format.has_factors()) return weight_plane(format, tiling, Content::factors);
  }
  if (mma.operand(role) != nullptr) return Planner(gemm, mma, tiling, role).plan();
  if (role >= Role::scale_a && gemm.scales_partial_sums() &&
      (belongs_to_b(role) ? gemm.b : gemm.a).scales_along_k())
    return sum_scales_plane(gemm, mma, tiling, role);
  return std::nullopt;
}

}  // namespace

int Plane::load_bytes() const {
  return fetch == Fetch::runs ? std::gcd(run * bits / 8, chunk_bytes) : chunk_bytes;
}

Position product_size(const Instruction& mma) {
  const int across = mma.form.blocks == 1 ? 1 : 2;
  return {mma.form.m * across, mma.form.n * across};
}

Layout single_product(const Instruction& mma, Role role) {
  Layout layout = mma.operand(role)->layout;
  const auto blocks = std::ranges::find(layout.lane, Digit{4, mmagen::blocks(1)});
  if (blocks == layout.lane.end()) return layout;
  *blocks = {2, rows(role == Role::b ? 0 : mma.form.m)};
  layout.lane.insert(blocks + 1, {2, cols(role == Role::a ? 0 : mma.form.n)});
  return layout;
}

Layout packed_metadata(const Instruction& mma) {
  const Operand& operand = present(mma.metadata);
  Layout words{.slot = in_bits({{operand.registers(), cols(1)}})};
  for (const Digit& digit : operand.layout.lane) {
    if (words.lanes() == mma.form.wave) break;  // wgmma's last digit counts warps.
    words.lane.push_back(digit.only ? copies(digit.radix)
                                    : Digit{digit.radix, cols(words.extent().col)});
  }
  return words;
}

std::vector<Plane> planes_for(const Gemm& gemm, const Instruction& mma, const Tiling& tiling) {
  std::vector<Plane> planes;
  int end = 0;
  for (const Role role : {Role::a, Role::b, Role::metadata, Role::scale_a, Role::scale_b}) {
    const std::optional<Plane> needed = plane_for(gemm, mma, tiling, role);
    if (!needed) continue;
    Plane& plane = planes.emplace_back(*needed);
    plane.offset = end;
    end = round_up(end + plane.stages * plane.tile.bytes(), 128);
  }
  return planes;
}

}  // namespace mmagen
