#include "kernels/gemm/hopper_launch.hpp"

#include <deque>
#include <span>

#include "ir/ops/host.hpp"
#include "kernels/gemm/fields.hpp"
#include "kernels/gemm/hopper_kernel.hpp"
#include "kernels/gemm/launching.hpp"
#include "kernels/gemm/tma_epilogue.hpp"
#include "plan/hopper_cost.hpp"

template <>
struct mmagen::cost::Calls<mmagen::ir::Value> {
  static ir::Value least(const ir::Value& a, const ir::Value& b) {
    if (a.as<ir::Literal>() == nullptr || b.as<ir::Literal>() == nullptr)
      return ir::ops::host_min(a, b);
    return ir::evaluate(a) < ir::evaluate(b) ? a : b;
  }
  static constexpr auto most = ir::ops::host_max;
  static ir::Value overlapped(const ir::Value& a, const ir::Value& b);
};

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;
using ops::host_min;

Value untyped(const Value& pointer) { return converted(pointer_to_const(none), pointer); }

ops::TensorMapSource source_of(Scope& b, const HopperPlan& plan, const std::string& name,
                               int element_bytes, int box_bytes, int box_rows) {
  ops::TensorMapSource source{.matrix = untyped(b[name]),
                              .element_bytes = element_bytes,
                              .stride = b["ld" + name],
                              .box_cols = box_bytes / element_bytes,
                              .box_rows = box_rows};
  if (plan.gemm.options.batched) {
    source.batch_stride = b["stride_" + name];
    source.batches = select(source.batch_stride != 0, b["batches"], 1);
  }
  return source;
}

ops::TensorMapSource input_source(Scope& b, const HopperPlan& plan, const Feed& feed,
                                  const Value& is_empty) {
  ops::TensorMapSource source =
      source_of(b, plan, feed.name, feed.element_bytes, feed.box_bytes, feed.lines / feed.sharers);
  source.swizzles = feed.is_swizzled;
  source.is_tf32 = feed.is_swizzled && plan.gemm.a.type == Element::tf32;
  // Packing pads its lines to their stride.
  const bool is_packed = feed.rows_per_line > 1;
  if (is_packed && feed.is_swizzled) source.stride = source.stride * feed.rows_per_line;
  Value along = is_packed ? source.stride : b["k"];
  if (is_empty.as<Literal>() == nullptr) {
    along = select(is_empty, 1, along);
    source.matrix = b.let(feed.name + "_memory", select(!is_empty, source.matrix, untyped(b["d"])));
    source.stride = select(is_empty, 0, source.stride);
    if (plan.gemm.options.batched) source.batch_stride = select(is_empty, 0, source.batch_stride);
  }
  const Value across = is_packed ? b["weight_lines"] * (HopperPlan::warp_rows / feed.rows_per_line)
                                 : b[feed.is_of_b ? "n" : "m"];
  std::tie(source.cols, source.rows) =
      feed.k_contiguous ? std::pair{along, across} : std::pair{across, along};
  return source;
}

ops::TensorMapSource output_source(Scope& b, const HopperPlan& plan) {
  ops::TensorMapSource source = source_of(b, plan, "d", bits_of(plan.gemm.d) / 8,
                                          plan.output_tile.width(), plan.output_tile.lines);
  std::tie(source.rows, source.cols) = as_in_d(plan, b["m"], b["n"]);
  if (may_be_ragged(plan)) {
    const int chunk = chunk_columns(plan);
    b.note("D's map ends at the last whole chunk. If there is none, the kernel does not use it.");
    source.cols = b.let(
        "map_cols", select(source.cols < chunk, source.cols, source.cols - source.cols % chunk));
  }
  return source;
}

std::vector<Value> encode_maps(Scope& b, const HopperPlan& plan) {
  Value is_empty = literal(boolean, 0);
  if (plan.gemm.promises_vectors() && !plan.gemm.k) {
    b.note("With no K nothing is loaded, but a map must still describe some memory.");
    is_empty = b.let("is_empty", b["k"] == 0);
  }
  std::vector<std::pair<std::string, ops::TensorMapSource>> sources;
  sources.reserve(plan.feeds.size() + 1);
  for (const Feed& feed : plan.feeds)
    sources.emplace_back(feed.name + "_map", input_source(b, plan, feed, is_empty));
  if (plan.stores_by_tma()) sources.emplace_back("d_map", output_source(b, plan));
  std::vector<Value> maps;
  for (const auto& [name, source] : sources) {
    maps.push_back(b.declare({name, tensor_map, Storage::variable}));
    give_if(b, !ops::encode_tensor_map(maps.back(), source), Status::launch_failed);
  }
  return maps;
}

auto namer(Builder& b) {
  return [&b](std::string name, const Value& value) { return b.let(std::move(name), value); };
}

/// The host's side of one kernel.
class KernelOnHost {
 public:
  KernelOnHost(const Target& target, const HopperPlan& plan, const Arguments& arguments,
               std::string prefix)
      : plan_(plan),
        parts_(target, plan.gemm.is_transposed() ? transposed(arguments) : arguments,
               std::move(prefix)) {
    // Only their types matter: `start` computes them.
    for (const char* name : {"whole_tiles", "parts"})
      parts_.arguments[name] = read(std::make_shared<Variable>(Variable{name, u32}));
  }

  /// A call that gives its time.
  [[nodiscard]] Value time() const {
    Scope b(parts_, {.name = "time", .side = Side::host, .result = i64});
    cost::Sizes<Value> sizes = sizes_of(b);
    for (const auto& [name, size, largest] :
         {std::tuple{"rows", &sizes.m, cost::largest_size},
          {"cols", &sizes.n, cost::largest_size},
          {"depth", &sizes.k, cost::largest_size},
          {"products_in_batch", &sizes.batches, cost::largest_batch}})
      *size = b.let(name, cost::least(*size, largest));
    const cost::Load<Value> load = cost::load_of(plan_, sizes, namer(b));
    b.give(cost::nanoseconds(plan_, cost::Rates(plan_), sizes, load, parts_of(b, load), namer(b)));
    return with_arguments(b.finish(), {});
  }

  /// A call that launches it and gives the status.
  [[nodiscard]] Value start(Module& module, const Value& to_stream) const {
    const FunctionRef kernel =
        hopper_kernel(formatted("{}_{}", module.name, parts_.name("kernel")), c_);
    add_kernel(module, parts_, kernel);
    Scope b(parts_, {.name = "start", .side = Side::host, .result = i32});
    const Value stream = b.parameter("stream", pointer_to(none));
    const cost::Load<Value> load = cost::load_of(plan_, sizes_of(b), namer(b));
    if (plan_.gemm.options.batched) give_if(b, is_no_size(load.tiles), Status::wrong_size);
    give_if(b, !ops::prepare_kernel(kernel), Status::wrong_device);
    std::vector<Value> arguments = encode_maps(b, plan_);
    Arguments own;
    Value items = load.tiles;
    if (plan_.split_k > 1) {
      const Value parts = parts_of(b, load);
      const Value whole = b.let(
          "whole_tiles", select(parts == 1, load.tiles, load.tiles - load.tiles % load.resident));
      own = {{"parts", cast(u32, parts)}, {"whole_tiles", cast(u32, whole)}};
      items = whole + (load.tiles - whole) * parts;
    }
    for (const VariableRef& parameter : std::span(kernel->parameters).subspan(arguments.size()))
      arguments.push_back(own.contains(parameter->name) ? own.at(parameter->name)
                                                        : b[parameter->name]);
    const Value blocks =
        b.let("blocks", cast(i32, host_min(items, load.resident)) * c_.cluster_size);
    give_if(b, !ops::launch(kernel, blocks, stream, arguments), Status::launch_failed);
    b.give(status(Status::ok));
    return with_arguments(b.finish(), {to_stream});
  }

 private:
  [[nodiscard]] Value with_arguments(const FunctionRef& function, std::vector<Value> own) const {
    return call(function, parts_.arguments_for(*function, std::move(own)));
  }

  cost::Sizes<Value> sizes_of(Scope& b) const {
    const auto wide = [&](const char* name) { return cast(i64, b[name]); };
    return {wide("m"), wide("n"), wide("k"), plan_.gemm.options.batched ? wide("batches") : 1,
            b["multiprocessors"]};
  }

  Value parts_of(Scope& b, const cost::Load<Value>& load) const {
    if (plan_.split_k == 1) return 1;
    return b.let("parts", select(b["workspace"] == 0, 1, cost::parts_of(plan_, load, namer(b))));
  }

  const HopperPlan& plan_;
  KernelParts parts_;
  HopperConstants c_{parts_, plan_};
};

std::string prefix_of(const std::vector<HopperPlan>& plans, std::size_t index) {
  const auto tile = [&](std::size_t i) { return std::pair{plans[i].tile_m, plans[i].tile_n}; };
  std::size_t twins = 0;
  for (std::size_t i = 0; i < index; ++i) twins += tile(i) == tile(index) ? 1U : 0U;
  return plans.size() == 1 ? ""
                           : formatted("t{}x{}{}_", tile(index).first, tile(index).second,
                                       twins == 0 ? "" : formatted("v{}", twins + 1));
}

}  // namespace

Value suits_tma(const Arguments& arguments, const std::vector<HopperPlan>& plans) {
  const Value inputs =
      arguments.at("k") != 0 && arguments.at("a_aligned") != 0 && arguments.at("b_aligned") != 0;
  return std::ranges::any_of(plans, &HopperPlan::stores_by_tma)
             ? inputs && arguments.at("d_aligned") != 0
             : inputs;
}

void launch_hopper(Builder& b, Module& module, const std::vector<HopperPlan>& plans,
                   const Arguments& arguments, const Value& stream) {
  Arguments host = arguments;
  host["multiprocessors"] = b.let("multiprocessors", ops::count_multiprocessors());
  if (std::ranges::any_of(plans, [](const HopperPlan& plan) { return plan.split_k > 1; }))
    give_if(b, cast(u64, host.at("workspace")) % Gemm::vector_bytes != 0, Status::unaligned);
  std::deque<KernelOnHost> kernels;
  for (std::size_t i = 0; i < plans.size(); ++i)
    kernels.emplace_back(*module.target, plans[i], host, prefix_of(plans, i));
  if (plans.size() > 1) {
    b.note("Each kernel's time in nanoseconds, as an H100 would take it.");
    std::vector<Value> times;
    times.reserve(plans.size());

    for (std::size_t i = 0; i < plans.size(); ++i)
      times.push_back(b.let(prefix_of(plans, i) + "ns", kernels[i].time()));
    const Value best = b.variable("best", times.front());
    for (const Value& time : std::span(times).subspan(1)) b.assign(best, host_min(best, time));
    for (std::size_t i = 0; i + 1 < plans.size(); ++i)
      b.when(times[i] == best, [&] { b.give(kernels[i].start(module, stream)); });
  }
  b.give(kernels.back().start(module, stream));
}

}  // namespace mmagen::kernels

mmagen::ir::Value mmagen::cost::Calls<mmagen::ir::Value>::overlapped(const ir::Value& a,
                                                                     const ir::Value& b) {
  ir::Builder own({.name = "overlapped",
                   .summary = "Two times that run together. Of equal ones, a quarter shows.",
                   .side = ir::Side::host,
                   .result = ir::Scalar::i64});
  const ir::Value first = own.parameter("a", ir::Scalar::i64);
  own.give(overlap(first, own.parameter("b", ir::Scalar::i64), kernels::namer(own)));
  return call(own.finish(), {a, b});
}
