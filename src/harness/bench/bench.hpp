#pragma once

#include "harness/bench/compile_queue.hpp"
#include "harness/bench/race.hpp"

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

/// The fastest of a library's kernels.
struct PeerTime {
  std::string name;
  double microseconds = 0;
  bool is_plain = false;   ///< It leaves out the epilogue.
  std::string difference;  ///< From the spec's inputs, if there is one.
  double weight_bytes = 0;
};

/// One spec at one shape.
struct BenchRow {
  Spec spec;  ///< With one target.
  GemmShape shape;
  int batches = 1;
  std::string layer;  ///< The model and its matrix, if the shape is a drawn one.

  // What `bench` finds.
  std::optional<Error> failure;
  double microseconds = 0;
  double rotation_bytes = 0;
  std::optional<PeerTime> peer;        ///< Empty if the library has no kernel.
  std::optional<PeerTime> dense_peer;  ///< For a sparse spec, one that multiplies the zeros too.
  std::vector<std::string> remarks;

  [[nodiscard]] std::optional<double> ratio_to(const std::optional<PeerTime>& other) const {
    return failure || !other ? std::nullopt : std::optional(other->microseconds / microseconds);
  }
  [[nodiscard]] std::optional<double> ratio() const { return ratio_to(peer); }
};

enum class Peers : std::uint8_t { raced, left_out };
/// How a row's failure starts if it is the peer's.
constexpr std::string_view peer_faulted = "the vendor's library made the GPU fault";

/// Checks and times every row. Those of one product and shape share their data and their race. A
/// row that fails leaves the others be. `finished` is told of each row as soon as it is.
void bench(std::vector<BenchRow>& rows, Arena& arena, CompileQueue& queue, const Pace& pace,
           const std::function<void(const BenchRow&)>& finished, Peers peers = Peers::raced);

}  // namespace mmagen
