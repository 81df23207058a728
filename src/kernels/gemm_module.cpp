#include "kernels/gemm_module.hpp"

#include "ir/ops/host.hpp"
#include "kernels/hopper_kernel.hpp"
#include "kernels/tile_order.hpp"
#include "kernels/tma_epilogue.hpp"
#include "support/text.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

/// So that it fits in TMA's 40 bits as bytes.
constexpr std::int64_t max_stride = std::int64_t{1} << 36;

/// The fields of NAME_args, in order.
class Arguments {
 public:
  explicit Arguments(const Spec& spec) {
    const Request& request = spec.request;
    for (const auto& [name, fixed] :
         {std::pair{"m", request.m}, {"n", request.n}, {"k", request.k}}) {
      add(name, i64, fixed ? formatted("Must be {}.", *fixed) : "");
    }
    const Form form = completed(request, plain_form);
    add("a", pointer_to_const(none), formatted("m x k, {}, {}-major.", form.a, form.layout_a));
    add("b", pointer_to_const(none), formatted("k x n, {}, {}-major.", form.b, form.layout_b));
    add("d", pointer_to(none), formatted("m x n, {}, {}-major.", form.d, spec.layout_d));
    add("lda", i64, "Strides count elements; 0 means packed.");
    add("ldb", i64);
    add("ldd", i64);
    add("workspace", pointer_to(none),
        formatted("{}_workspace_bytes() bytes, zeroed once.", spec.name));
  }

  [[nodiscard]] const std::vector<VariableRef>& fields() const { return fields_; }
  Value operator[](std::string_view name) const {
    return read(*std::ranges::find(fields_, name, &Variable::name));
  }

 private:
  void add(std::string name, Type type, std::string note = "") {
    fields_.push_back(std::make_shared<Variable>(Variable{.name = std::move(name),
                                                          .type = type,
                                                          .storage = Storage::field,
                                                          .note = std::move(note)}));
  }

  std::vector<VariableRef> fields_;
};

void give_if(Builder& b, const Value& condition, Status result) {
  b.when(condition, [&] { b.give(status(result)); });
}

FunctionRef matrix_checker() {
  Builder b({.name = "check_matrix", .side = Side::host, .result = i32});
  const Value matrix = b.parameter("matrix", pointer_to_const(none));
  const Value element_bytes = b.parameter("element_bytes", i32);
  const Value cols = b.parameter("cols", i64);
  const Value stride = b.parameter("stride", i64);
  constexpr int alignment = HopperGemmPlan::alignment;
  give_if(b, matrix == 0, Status::null_argument);
  give_if(b, stride < cols || stride > constant("max_stride", max_stride), Status::short_stride);
  give_if(b, cast(u64, matrix) % alignment != 0 || stride * element_bytes % alignment != 0,
          Status::unaligned);
  b.give(status(Status::ok));
  return b.finish();
}

/// Returns the dynamic sizes, which the kernel takes.
std::vector<Value> check_sizes(Builder& b, const Arguments& args, const HopperGemmPlan& plan) {
  std::vector<Value> dynamic;
  for (const auto& [name, fixed] : {std::pair{"m", plan.m}, {"n", plan.n}, {"k", plan.k}}) {
    const Value size = args[name];
    give_if(b, fixed ? size != *fixed : size < 0 || size > constant("max_size", max_dimension),
            Status::wrong_size);
    if (!fixed) dynamic.push_back(cast(i32, size));
  }
  const Value elements = args["m"] * args["n"];
  give_if(b, elements > constant("max_result_elements", HopperGemmPlan::max_result_elements),
          Status::wrong_size);
  give_if(b, elements == 0, Status::ok);
  if (!plan.k) give_if(b, args["k"] == 0, Status::empty_k);
  return dynamic;
}

std::map<std::string, ops::TensorMapSource> check_matrices(Builder& b, const Arguments& args,
                                                           const HopperConstants& c) {
  const HopperGemmPlan& plan = c.plan;
  const int input_bytes = bits_of(plan.mma.form.a) / 8;
  std::map<std::string, ops::TensorMapSource> sources{
      {"a", {args["a"], input_bytes, args["k"], args["m"], {}, c.tile_k, c.tile_m}},
      {"b",
       {args["b"], input_bytes, args["k"], args["n"], {}, c.tile_k, c.tile_n / c.cluster_size}},
      {"d",
       {args["d"],
        bits_of(plan.output) / 8,
        args["n"],
        args["m"],
        {},
        c.piece_cols,
        c.piece_rows}}};
  for (auto& [name, source] : sources) {
    const Value given = args["ld" + name];
    source.stride = b.let("ld" + name, select(given != 0, given, source.cols));
    const Value found = b.let(
        name + "_status",
        call(matrix_checker(), {source.matrix, source.element_bytes, source.cols, source.stride}));
    b.when(found != status(Status::ok), [&] { b.give(found); });
  }
  return sources;
}

Builder begin_launch() { return Builder({.name = "launch", .side = Side::host, .result = i32}); }

FunctionRef launch_function(const Arguments& args, const HopperConstants& c,
                            const FunctionRef& kernel) {
  Builder b = begin_launch();
  const Value stream = b.parameter("stream", pointer_to(none));
  std::vector<Value> arguments = check_sizes(b, args, c.plan);
  b.blank_line();
  auto sources = check_matrices(b, args, c);
  b.blank_line();
  give_if(b, !ops::prepare_kernel(kernel), Status::wrong_device);
  if (may_be_ragged(c.plan)) {
    ops::TensorMapSource& d = sources.at("d");
    const int chunk = chunk_columns(c.plan);
    b.note("D's map ends at the last whole chunk. If there is none, the kernel does not use it.");
    d.cols = b.let("map_cols", select(d.cols < chunk, d.cols, d.cols - d.cols % chunk));
    arguments.insert(arguments.end(),
                     {cast(pointer_to(storage_for(c.plan.output)), d.matrix), d.stride});
  }
  std::vector<Value> maps;
  for (const auto& [name, source] : sources) {
    maps.push_back(b.declare({name + "_map", tensor_map, Storage::variable}));
    give_if(b, !ops::encode_tensor_map(maps.back(), source), Status::launch_failed);
  }
  arguments.insert(arguments.begin(), maps.begin(), maps.end());
  b.blank_line();
  const Value tiles =
      b.let("tiles", cast(i32, TileOrder(c).count(cast(u32, args["m"]), cast(u32, args["n"]))));
  const Value resident = b.let("resident_clusters", ops::count_multiprocessors() / c.cluster_size);
  const Value blocks = b.let("blocks", select(tiles < resident, tiles, resident) * c.cluster_size);
  give_if(b, !ops::launch(kernel, blocks, stream, arguments), Status::launch_failed);
  b.give(status(Status::ok));
  return b.finish();
}

Module module_with(const Spec& spec, const Arguments& args, const FunctionRef& launch) {
  const Form form = completed(spec.request, plain_form);
  Builder workspace({.name = "workspace_bytes", .side = Side::host, .result = u64});
  workspace.give(0);
  return {.name = spec.name,
          .summary = formatted("D = A B, {} x {} -> {}", form.a, form.b, form.d),
          .target = spec.targets.front(),
          .launcher = Launcher{args.fields(), launch, workspace.finish()}};
}

}  // namespace

Module gemm_module(const Spec& spec, const HopperGemmPlan& plan) {
  const Arguments args(spec);
  const HopperConstants constants(plan);
  const FunctionRef kernel = hopper_kernel(spec.name + "_kernel", constants);
  Module module = module_with(spec, args, launch_function(args, constants, kernel));
  module.constants = constants.all();
  module.min_ptx = plan.mma.min_ptx;
  module.kernels = {kernel};
  return module;
}

Module stand_in_gemm_module(const Spec& spec) {
  Builder b = begin_launch();
  b.parameter("stream", pointer_to(none));
  b.give(status(Status::wrong_device));
  return module_with(spec, Arguments(spec), b.finish());
}

}  // namespace mmagen::kernels
