#include "kernels/load/tensor_map.hpp"

#include <algorithm>

#include "kernels/host/launching.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

Value untyped(const Value& pointer) { return converted(pointer_to_const(none), pointer); }

/// For a map that is never read.
Value aligned_in_d(const GemmArguments& args) {
  if (args.d.aligned.as<Literal>() != nullptr) return args.d.data;
  return aligned_from(cast(pointer_to(u8), args.d.data), Gemm::vector_bytes);
}

Value elements_along_k(const GemmArguments& args, const TmaLoadPlan& load) {
  return load.unit_k == 1 ? args.k : ceil_div(args.k, load.unit_k) * load.unit_elements;
}

}  // namespace

ops::TensorMapSource map_source(const GemmArguments& args, const MatrixArguments& matrix,
                                int element_bytes, int box_bytes, int box_rows) {
  ops::TensorMapSource source{.matrix = untyped(matrix.data),
                              .element_bytes = element_bytes,
                              .stride = matrix.ld,
                              .box_cols = box_bytes / element_bytes,
                              .box_rows = box_rows};
  if (matrix.steps()) {
    source.batch_stride = matrix.stride;
    source.batches = select(matrix.stride != 0, args.batches, 1);
  }
  return source;
}

ops::TensorMapSource map_source(Scope& b, const TmaLoadPlan& load, const Value& is_empty) {
  const GemmArguments& args = b.args;
  ops::TensorMapSource source =
      map_source(args, args.matrix(load.matrix), load.element_bytes, load.box_bytes,
                 load.box_lines() / (load.interleaves_halves ? 2 : 1));
  source.has_halves = load.interleaves_halves;
  source.swizzles = load.is_swizzled;
  source.is_tf32 = load.rounds_to_tf32;
  source.promotion_bytes = load.promotion_bytes;
  if (load.is_packed() && load.is_swizzled) source.stride = source.stride * load.rows_per_line;
  // Packing pads its lines to their stride. Zeros will do for codes, and cost no read.
  const bool reads_padding = load.is_packed() && load.matrix != LoadedMatrix::codes;
  Value along = reads_padding ? source.stride : elements_along_k(args, load);
  if (load.unpacks) {
    source.unpacked_bits = load.narrow_bits;
  } else if (load.narrow_bits != 0) {
    source.stride = source.stride / (8 / load.narrow_bits);
    source.batch_stride = source.batch_stride / (8 / load.narrow_bits);
  } else if (load.is_of_scales()) {
    source.stride = cast(i64, along);
    source.batch_stride = source.batch_stride / load.element_bytes;
  }
  if (args.groups.kind == Grouping::k) {
    // The map is a window of one k-block, which its third coordinate slides along K. A box that
    // starts above the window takes only its first rows, and zeros in place of the others.
    source.batches = ops::host_max(args.k, 1);
    source.batch_stride = source.stride;
    along = load.lines;
  }
  if (is_empty.as<Literal>() == nullptr) {
    if (args.groups.kind != Grouping::k)
      along = select(is_empty, load.unpacks ? load.box_bytes : 1, along);
    source.matrix = b.let(formatted("{}_memory", load.matrix),
                          select(!is_empty, source.matrix, untyped(aligned_in_d(args))));
    source.stride = select(is_empty, 0, source.stride);
    if (args.has_batches()) source.batch_stride = select(is_empty, 0, source.batch_stride);
  }
  const Value& extent = args.input(load.is_of_b() ? Role::b : Role::a).extent;
  Value across = load.is_of_scales() ? ceil_div(extent, load.rows_per_line) : extent;
  if (load.interleaves_halves) across = extent / 2;
  if (load.is_packed())
    across = args.packed.lines * std::max(TmaLoadPlan::packed_rows / load.rows_per_line, 1);
  std::tie(source.cols, source.rows) =
      load.k_contiguous ? std::pair{along, across} : std::pair{across, along};
  return source;
}

Value load_serves(const GemmArguments& args, const TmaLoadPlan& load) {
  const MatrixArguments matrix = args.matrix(load.matrix);
  if (!load.unpacks && !load.is_of_scales()) return literal(boolean, 1);
  const int alignment = load.unpacks ? 32 : Gemm::vector_bytes;
  const int bits = load.unpacks ? load.narrow_bits : 8;
  Value serves = cast(u64, matrix.data) % alignment == 0;
  for (const Value& stride : {matrix.ld, matrix.stride}) {
    if (stride) serves = serves && stride * bits % (8 * alignment) == 0;
  }
  return serves;
}

}  // namespace mmagen::kernels
