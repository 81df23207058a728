#pragma once

#include "harness/compile_queue.hpp"
#include "harness/race.hpp"

namespace mmagen {

/// Squares, the layers of a language model, a ragged shape, then ever fewer rows.
constexpr std::array<GemmShape, 11> suite_shapes{{{1024, 1024, 1024},
                                                  {2048, 2048, 2048},
                                                  {4096, 4096, 4096},
                                                  {8192, 8192, 8192},
                                                  {4096, 14336, 4096},
                                                  {4096, 4096, 14336},
                                                  {4000, 4104, 4088},
                                                  {512, 4096, 4096},
                                                  {128, 14336, 4096},
                                                  {16, 14336, 4096},
                                                  {16, 4096, 14336}}};

/// One spec at one shape.
struct BenchRow {
  Spec spec;  ///< With one target.
  GemmShape shape;
  int batches = 1;

  // What `bench` finds.
  std::optional<Error> failure;
  double microseconds = 0;
  std::string peer;  ///< The fastest of the library's kernels; empty if it has none.
  double peer_microseconds = 0;
  bool peer_is_plain = false;  ///< It leaves out the epilogue.
  std::vector<std::string> remarks;

  [[nodiscard]] std::optional<double> ratio() const {
    return failure || peer.empty() ? std::nullopt : std::optional(peer_microseconds / microseconds);
  }
};

/// Refuses a gemm whose operands a workload cannot make.
void require_timeable(const Spec& spec);

/// Checks and times every row. Those of one product and shape share their data and their race. A
/// row that fails leaves the others be. `finished` is told of each row as soon as it is.
void bench(std::vector<BenchRow>& rows, Arena& arena, CompileQueue& queue, const Pace& pace,
           const std::function<void(const BenchRow&)>& finished);

}  // namespace mmagen
