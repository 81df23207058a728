#include "plan/parts/operand_path.hpp"

#include <bit>

#include "catalog/features.hpp"
#include "layout/banks.hpp"
#include "plan/pack/sparse_format.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

constexpr int chunk_bytes = Gemm::vector_bytes;

/// Of the first load and the first store. The others differ from them by an XOR, which changes
/// nothing.
std::int64_t conflicts_of(const OperandPath& path, const StagedTile& tile) {
  const FragmentPlan& fragments = path.fragments;
  std::vector<std::int64_t> loads;
  std::vector<std::int64_t> stores;
  for (int lane = 0; lane < fragments.loads.lanes(); ++lane) {
    const Position at = present(fragments.loads.at(lane, 0));
    loads.push_back(tile.offset(at.row, at.col * path.staged.bits / 8));
    const int byte = lane % tile.chunks_per_line() * chunk_bytes;
    stores.push_back(byte < tile.line_bytes ? tile.offset(lane / tile.chunks_per_line(), byte)
                                            : -1);
  }
  // What is stored once is loaded by several warps.
  return 4 * bank_use(loads, fragments.load_bytes).conflicts +
         bank_use(stores, tile.piece_bytes()).conflicts;
}

/// The simplest of those with the fewest conflicts.
void choose_swizzle(OperandPath& path) {
  const int smallest =
      path.copy.is_asynchronous() ? chunk_bytes : std::max(path.fragments.load_bytes, 4);
  StagedTile tile = path.staged.tile;
  std::int64_t fewest = conflicts_of(path, tile);
  for (const int granule : {16, 32, 64, 8, 4}) {
    tile.granule = granule;
    if (granule < smallest) continue;
    for (tile.period = 2; tile.period * granule <= std::min(tile.pitch, 128); tile.period *= 2) {
      for (tile.every = 1; tile.every * tile.period <= tile.lines && fewest > 0; tile.every *= 2) {
        const std::int64_t conflicts = conflicts_of(path, tile);
        if (conflicts < fewest) path.staged.tile = tile;
        fewest = std::min(fewest, conflicts);
      }
    }
  }
}

StagedTile tile_of(int lines, int line_bytes) {
  return {lines, line_bytes, static_cast<int>(std::bit_ceil(static_cast<unsigned>(line_bytes)))};
}

class PathPlanner {
 public:
  PathPlanner(const Gemm& gemm, const MainloopPlan& mainloop, const TileShape& tile, int stages)
      : gemm_(gemm), mainloop_(mainloop), tile_(tile), stages_(stages) {}

  [[nodiscard]] std::optional<OperandPath> path_for(Role role) const {
    if (const auto& weights = warps_.weights) {
      if (role == Role::a) return codes(*weights);
      if (role == Role::metadata && weights->has_factors()) return factors(*weights);
    }
    if (mma_.operand(role) != nullptr) {
      if (is_scale(role)) return instruction_scales(role);
      return role == Role::metadata ? metadata() : values(role);
    }
    if (is_scale(role) && warps_.scales_partial_sums && input_of(role).scales_along_k())
      return sum_scales(role);
    return std::nullopt;
  }

 private:
  [[nodiscard]] const GemmInput& input_of(Role role) const {
    return belongs_to_b(role) ? gemm_.b : gemm_.a;
  }

  /// With all but the tile and the fragments.
  [[nodiscard]] OperandPath start(Role role, LoadedMatrix matrix, Content content, int bits) const {
    using enum CopyPlan::Kind;
    const CopyPlan::Kind for_values =
        supports(*mma_.target, Feature::cp_async) ? cp_async : via_registers;
    const CopyPlan copy{.kind = is_scale(role) ? scales : for_values,
                        .matrix = matrix,
                        .input = input_of(role),
                        .threads = mainloop_.warps * mma_.form.wave,
                        .extent = tile_.extent(belongs_to_b(role)),
                        .tile_k = tile_.k,
                        .k_steps = mainloop_.k_steps};
    return {copy,
            {.role = role,
             .content = content,
             .bits = bits,
             .stages = copy.is_asynchronous() ? stages_ : 2},
            {.instructions = belongs_to_b(role) ? warps_.across : warps_.down}};
  }

  [[nodiscard]] OperandPath start(Role role, Content content, int bits) const {
    return start(role, belongs_to_b(role) ? LoadedMatrix::b : LoadedMatrix::a, content, bits);
  }

  [[nodiscard]] OperandPath with_fragments(OperandPath path) const {
    path.fragments = plan_fragments(mma_, path.staged, path.fragments.instructions);
    return path;
  }

  [[nodiscard]] OperandPath values(Role role) const {
    const int bits = bits_of(mma_.operand(role)->type);
    OperandPath path = start(role, Content::operand, bits);
    StagedOperand& staged = path.staged;
    // Packing puts K along the lines, and so does the copy of a type narrower than a byte.
    staged.k_contiguous = path.copy.input.k_contiguous || path.copy.input.is_sparse() || bits < 8;
    const int depth = mainloop_.k_steps * (role == Role::a ? stored_k(mma_.form) : mma_.form.k);
    staged.tile = staged.k_contiguous ? tile_of(path.copy.extent, depth * bits / 8)
                                      : tile_of(depth, path.copy.extent * bits / 8);
    path = with_fragments(path);
    choose_swizzle(path);
    // A short line may have too few places to trade.
    while (conflicts_of(path, staged.tile) > 0 && staged.tile.pitch < 128) {
      staged.tile.pitch *= 2;
      choose_swizzle(path);
    }
    return path;
  }

  [[nodiscard]] OperandPath metadata() const {
    OperandPath path = start(Role::metadata, LoadedMatrix::metadata, Content::operand, 32);
    path.staged.tile = tile_of(tile_.m / product_size(mma_).row,
                               mainloop_.k_steps * packed_metadata(mma_).extent().col * 4);
    return with_fragments(path);
  }

  [[nodiscard]] OperandPath instruction_scales(Role role) const {
    OperandPath path = start(role, Content::operand, bits_of(mma_.operand(role)->type));
    path.staged.tile =
        tile_of(mainloop_.k_steps, path.copy.extent * (mma_.form.k / mma_.form.scale_block));
    return with_fragments(path);
  }

  [[nodiscard]] OperandPath sum_scales(Role role) const {
    OperandPath path = start(role, Content::sum_scales, 32);
    path.staged.tile = tile_of(tile_.k / mainloop_.promotion_k, 4 * path.copy.extent);
    path.staged.stages =
        3;  // A k-block's last line is read after the barrier that ends the k-block.
    path.fragments = {};
    return path;
  }

  // Packing has given each lane adjacent bytes of the next two, so they need no swizzle.

  [[nodiscard]] OperandPath codes(const WeightFormat& format) const {
    OperandPath path = start(Role::a, LoadedMatrix::codes, Content::codes, 32);
    path.staged.tile = tile_of(tile_.m / format.rows, format.code_bytes(tile_.k));
    path.fragments.registers = WeightFormat::chunk_words;
    path.fragments.steps_per_load = format.chunk_steps();
    path.fragments.load_bytes = 4;
    return path;
  }

  [[nodiscard]] OperandPath factors(const WeightFormat& format) const {
    OperandPath path = start(Role::metadata, LoadedMatrix::factors, Content::factors, 32);
    path.copy.k_blocks_per_tile = std::max(format.group_k / tile_.k, 1);
    path.staged.tile = tile_of(tile_.m / format.rows, format.factor_bytes(tile_.k));
    path.fragments.registers = format.factor_registers();
    path.fragments.steps_per_load = std::max(std::min(format.group_k, tile_.k) / format.step_k, 1);
    path.fragments.load_bytes = 4;
    return path;
  }

  const Gemm& gemm_;
  const MainloopPlan& mainloop_;
  const Instruction& mma_ = mainloop_.mma;
  const WarpMmaPlan& warps_ = std::get<WarpMmaPlan>(mainloop_.kind);
  TileShape tile_;
  int stages_;
};

}  // namespace

std::vector<OperandPath> plan_operand_paths(const Gemm& gemm, const MainloopPlan& mainloop,
                                            const TileShape& tile, int stages) {
  const PathPlanner planner(gemm, mainloop, tile, stages);
  std::vector<OperandPath> paths;
  int end = 0;
  for (const Role role : {Role::a, Role::b, Role::metadata, Role::scale_a, Role::scale_b}) {
    const std::optional<OperandPath> needed = planner.path_for(role);
    if (!needed) continue;
    StagedOperand& staged = paths.emplace_back(*needed).staged;
    staged.offset = end;
    end = round_up(staged.end(), 128);
  }
  return paths;
}

}  // namespace mmagen
