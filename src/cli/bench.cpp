#include "harness/bench.hpp"

#include <nlohmann/json.hpp>

#include "cli/inputs.hpp"
#include "cli/replies.hpp"
#include "harness/devices.hpp"
#include "support/files.hpp"

namespace mmagen::cli {
namespace {

using Json = nlohmann::ordered_json;

Json reply_for(const BenchResult& result) {
  const auto timing = [&](double microseconds) {
    return Json{{"microseconds", microseconds}, {"tera_ops", result.tera_ops(microseconds)}};
  };
  Json peer = timing(result.peer_microseconds);
  peer["name"] = result.peer;
  return {{"shape", {{"m", result.shape.m}, {"n", result.shape.n}, {"k", result.shape.k}}},
          {"mmagen", timing(result.microseconds)},
          {"peer", peer},
          {"ratio", result.ratio()}};
}

std::string row_for(const BenchResult& result) {
  return formatted("{:<20}{:>10.1f}{:>8.0f}{:>10.1f}{:>8.0f}{:>7.3f}  {}\n", result.shape,
                   result.microseconds, result.tera_ops(result.microseconds),
                   result.peer_microseconds, result.tera_ops(result.peer_microseconds),
                   result.ratio(), result.peer);
}

}  // namespace

Exit bench_command(const Options& options) {
  const std::vector<Resolution> resolutions = inputs_with_one_target(options);
  std::vector<std::vector<GemmShape>> shapes;
  for (const Resolution& resolution : resolutions) {
    if (resolution.spec.op != Op::gemm)
      fail(Exit::usage, "bench times a gemm, and {} is not one", resolution.spec.name);
    require_a_peer(resolution.spec);
    shapes.push_back(shapes_of(options, resolution.spec, {4096, 4096, 4096}));
  }
  CudaDevice gpu;
  const Cublas cublas(gpu);
  Json replies = Json::array();
  std::string table;
  for (std::size_t i = 0; i < resolutions.size(); ++i) {
    const ir::Module module = module_for(resolutions[i]);
    load_module(module, options.route(), gpu);
    table += formatted("{} via {} on {}\n{:<20}{:>10}{:>8}{:>10}{:>8}{:>7}  {}\n", module.name,
                       options.route(), gpu.name(), "M x N x K", "mmagen us", "T op/s", "peer us",
                       "T op/s", "ratio", "peer");
    for (const GemmShape& shape : shapes[i]) {
      const BenchResult result = bench_gemm(resolutions[i], module, shape, gpu, cublas);
      table += row_for(result);
      replies.push_back({{"name", module.name},
                         {"ok", true},
                         {"gpu", gpu.name()},
                         {"via", name_of(options.route())}});
      replies.back().update(reply_for(result));
    }
  }
  write_output(options.output, options.format == "json" ? json_text(replies) : table);
  return Exit::done;
}

}  // namespace mmagen::cli
