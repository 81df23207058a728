#include "kernels/gemm/hopper_launch.hpp"

#include "ir/ops/host.hpp"
#include "kernels/gemm/hopper_kernel.hpp"
#include "kernels/gemm/launching.hpp"
#include "kernels/gemm/tma_epilogue.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

/// As the caller gave it.
Value untyped(const Value& pointer) { return pointer.as<Cast>()->operand; }

ops::TensorMapSource source_of(const Arguments& host, const std::string& name, Element type,
                               const SharedTile& box) {
  ops::TensorMapSource source{.matrix = untyped(host.at(name)),
                              .element_bytes = bits_of(type) / 8,
                              .stride = host.at("ld" + name),
                              .box_cols = box.width() * 8 / bits_of(type),
                              .box_rows = box.lines};
  if (host.contains("batches")) {
    source.batch_stride = host.at("stride_" + name);
    source.batches = select(source.batch_stride != 0, host.at("batches"), 1);
  }
  return source;
}

ops::TensorMapSource input_source(Builder& b, const Arguments& host, const HopperPlan& plan,
                                  bool is_b, const Value& is_empty) {
  const GemmInput& input = is_b ? plan.gemm.b : plan.gemm.a;
  SharedTile box = is_b ? plan.b_tile : plan.a_tile;
  if (is_b) box.lines /= plan.cluster;
  ops::TensorMapSource source = source_of(host, is_b ? "b" : "a", input.type, box);
  Value k = host.at("k");
  if (is_empty.as<Literal>() == nullptr) {
    k = select(is_empty, 1, k);
    source.matrix = b.let(is_b ? "b_memory" : "a_memory",
                          select(!is_empty, source.matrix, untyped(host.at("d"))));
    source.stride = select(is_empty, 0, source.stride);
    if (host.contains("batches")) source.batch_stride = select(is_empty, 0, source.batch_stride);
  }
  const Value across = host.at(is_b ? "n" : "m");
  std::tie(source.cols, source.rows) =
      input.k_contiguous ? std::pair{k, across} : std::pair{across, k};
  return source;
}

ops::TensorMapSource output_source(Builder& b, const Arguments& host, const HopperPlan& plan) {
  ops::TensorMapSource source = source_of(host, "d", plan.gemm.d, plan.output_tile);
  source.rows = host.at("m");
  source.cols = host.at("n");
  if (may_be_ragged(plan)) {
    const int chunk = chunk_columns(plan);
    b.note("D's map ends at the last whole chunk. If there is none, the kernel does not use it.");
    source.cols = b.let(
        "map_cols", select(source.cols < chunk, source.cols, source.cols - source.cols % chunk));
  }
  return source;
}

}  // namespace

Value suits_tma(const Arguments& arguments, const HopperPlan& plan) {
  const Value inputs =
      arguments.at("k") != 0 && arguments.at("a_aligned") != 0 && arguments.at("b_aligned") != 0;
  return plan.stores_by_tma() ? inputs && arguments.at("d_aligned") != 0 : inputs;
}

FunctionRef launch_hopper(Builder& b, std::string name, KernelParts& parts, const HopperPlan& plan,
                          const Value& stream) {
  const Arguments& host = parts.arguments;
  const HopperConstants c(parts, plan);
  FunctionRef kernel = hopper_kernel(std::move(name), c);
  const Value tiles = b.let("tiles", c.order.count_on_host());
  if (plan.gemm.options.batched) give_if(b, is_no_size(tiles), Status::wrong_size);
  give_if(b, !ops::prepare_kernel(kernel), Status::wrong_device);
  Value is_empty = literal(boolean, 0);
  if (plan.gemm.promises_vectors() && !plan.gemm.k) {
    b.note("With no K nothing is loaded, but a map must still describe some memory.");
    is_empty = b.let("is_empty", host.at("k") == 0);
  }
  std::vector sources{input_source(b, host, plan, false, is_empty),
                      input_source(b, host, plan, true, is_empty)};
  if (plan.stores_by_tma()) sources.push_back(output_source(b, host, plan));
  std::vector<Value> maps;
  for (const ops::TensorMapSource& source : sources) {
    maps.push_back(
        b.declare({kernel->parameters.at(maps.size())->name, tensor_map, Storage::variable}));
    give_if(b, !ops::encode_tensor_map(maps.back(), source), Status::launch_failed);
  }
  const Value resident = b.let("resident_clusters", ops::count_multiprocessors() / c.cluster_size);
  const Value blocks = b.let("blocks", smaller(cast(i32, tiles), resident) * c.cluster_size);
  give_if(b, !ops::launch(kernel, blocks, stream, parts.arguments_for(*kernel, maps)),
          Status::launch_failed);
  b.give(status(Status::ok));
  return kernel;
}

}  // namespace mmagen::kernels
