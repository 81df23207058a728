#include "kernels/load/tensor_map.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

Value untyped(const Value& pointer) { return converted(pointer_to_const(none), pointer); }

}  // namespace

ops::TensorMapSource map_source(const GemmArguments& args, const MatrixArguments& matrix,
                                int element_bytes, int box_bytes, int box_rows) {
  ops::TensorMapSource source{.matrix = untyped(matrix.data),
                              .element_bytes = element_bytes,
                              .stride = matrix.ld,
                              .box_cols = box_bytes / element_bytes,
                              .box_rows = box_rows};
  if (args.has_batches()) {
    source.batch_stride = matrix.stride;
    source.batches = select(matrix.stride != 0, args.batches, 1);
  }
  return source;
}

ops::TensorMapSource map_source(Scope& b, const TmaLoadPlan& load, const Value& is_empty) {
  const GemmArguments& args = b.args;
  ops::TensorMapSource source = map_source(args, args.matrix(load.matrix), load.element_bytes,
                                           load.box_bytes, load.lines / load.multicast);
  source.swizzles = load.is_swizzled;
  source.is_tf32 = load.rounds_to_tf32;
  if (load.is_packed() && load.is_swizzled) source.stride = source.stride * load.rows_per_line;
  Value along =
      load.is_packed() ? source.stride : args.k;  // Packing pads its lines to their stride.
  if (is_empty.as<Literal>() == nullptr) {
    along = select(is_empty, 1, along);
    source.matrix = b.let(formatted("{}_memory", load.matrix),
                          select(!is_empty, source.matrix, untyped(args.d.data)));
    source.stride = select(is_empty, 0, source.stride);
    if (args.has_batches()) source.batch_stride = select(is_empty, 0, source.batch_stride);
  }
  const Value across = load.is_packed()
                           ? args.packed.lines * (TmaLoadPlan::packed_rows / load.rows_per_line)
                           : args.input(load.is_of_b() ? Role::b : Role::a).extent;
  std::tie(source.cols, source.rows) =
      load.k_contiguous ? std::pair{along, across} : std::pair{across, along};
  return source;
}

}  // namespace mmagen::kernels
