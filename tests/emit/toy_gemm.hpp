// A module with everything that a launcher can have, and kernels too small to need a plan.
#pragma once

#include "ir/ops/host.hpp"
#include "ir/ops/thread.hpp"
#include "ir/verify.hpp"
#include "support/text.hpp"

namespace mmagen::testing {

/// `toy(args, stream)` runs `toy_kernel(d, alpha * 2, mark)` on m blocks, and `toy_pack` runs
/// `toy_pack_kernel(packed, mark)` on each multiprocessor. `toy_workspace_bytes` is m * mark, and
/// `toy_packed_bytes` is its argument less the mark.
inline ir::Module toy_gemm(const std::string& target_name, int mark, int shared_bytes = 1024) {
  using namespace ir;
  using enum Scalar;
  const Target& target = *find_target(target_name);
  const auto field = [](const char* name, Type type) {
    return std::make_shared<const Variable>(Variable{name, type, Storage::field});
  };
  const std::vector fields{field("m", i64), field("d", pointer_to(none)), field("alpha", f32)};
  const Value m = read(fields[0]);
  const Value d = read(fields[1]);
  const Value named_mark = constant("mark", mark);
  const LaunchShape shape{.threads = 64, .shared_bytes = constant("shared_bytes", shared_bytes)};

  Builder fill({.name = "toy_kernel", .side = Side::kernel, .launch = shape, .owner = "filling"});
  const Value result = fill.parameter("d", pointer_to(f32));
  const Value alpha = fill.parameter("alpha", f32);
  if (target.sm >= 90) fill.run(ops::pdl_wait());
  fill.assign(result[ops::thread_index(target.vendor())],
              alpha * cast(f32, fill.parameter("factor", i64)));
  const FunctionRef kernel = fill.finish();

  Builder stamp(
      {.name = "toy_pack_kernel", .side = Side::kernel, .launch = shape, .owner = "packing"});
  const Value stamped = stamp.parameter("packed", pointer_to(i32));
  stamp.assign(stamped[0], stamp.parameter("value", i32) + named_mark);
  const FunctionRef pack_kernel = stamp.finish();

  const auto finish_with_launch = [](Builder& b, const FunctionRef& launched, const Value& blocks,
                                     const std::vector<Value>& arguments) {
    const Value stream = b.parameter("stream", pointer_to(none));
    b.when(!ops::prepare_kernel(launched), [&] { b.give(status(Status::wrong_device)); });
    b.give(select(ops::launch(launched, blocks, stream, arguments), status(Status::ok),
                  status(Status::launch_failed)));
    return b.finish();
  };
  Builder count({.name = "count_blocks", .side = Side::host, .result = i32});
  const Value blocks = count.variable("blocks", literal(i64, 0));
  count.loop("i", {.end = ops::host_max(m, 0) * 2, .step = 2},
             [&](const Value& i) { count.assign(blocks, blocks + ops::host_min(i + 1, 1)); });
  count.give(cast(i32, blocks));

  Builder launch({.name = "launch", .side = Side::host, .result = i32});
  launch.when(d == 0, [&] { launch.give(status(Status::null_argument)); });
  Builder workspace({.name = "workspace_bytes", .side = Side::host, .result = u64});
  workspace.give(cast(u64, m * named_mark));
  Builder pack(
      {.name = "pack", .summary = "Stamps the packed data.", .side = Side::host, .result = i32});
  const Value packed = pack.parameter("packed", pointer_to(none));
  pack.parameter("unused", i32);
  Builder packed_bytes({.name = "packed_bytes", .side = Side::host, .result = u64});
  packed_bytes.give(cast(u64, packed_bytes.parameter("rows", i64) - named_mark));

  Module module{.name = "toy",
                .summary = "A toy",
                .target = &target,
                .min_ptx = target.min_ptx,
                .wave = target.waves.front(),
                .kernels = {kernel, pack_kernel}};
  module.launcher = Launcher{
      fields,
      finish_with_launch(launch, kernel, call(count.finish()),
                         {cast(pointer_to(f32), d), read(fields[2]) * real(f32, 2), named_mark}),
      workspace.finish(),
      {finish_with_launch(pack, pack_kernel, ops::count_multiprocessors(),
                          {cast(pointer_to(i32), packed), named_mark}),
       packed_bytes.finish()}};
  verify(module);
  return module;
}

}  // namespace mmagen::testing
