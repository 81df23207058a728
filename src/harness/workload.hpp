// The data that a GEMM is timed on. It is made on the device, from a short run of seeded values
// that repeats, so that the host can tell any element without holding the matrix.
#pragma once

#include "harness/arena.hpp"
#include "harness/gemm_shape.hpp"
#include "harness/random.hpp"
#include "plan/gemm.hpp"

namespace mmagen {

/// What a contestant computes.
enum class Computes : std::uint8_t { everything, plain_product };

class Workload {
 public:
  /// Matrices are packed, unless the spec promises an alignment that takes padding. Alpha and beta
  /// are 1.
  Workload(const Gemm& gemm, const GemmShape& shape, int batches, Arena& arena);

  [[nodiscard]] Arena& arena() const { return arena_; }
  [[nodiscard]] const GemmShape& shape() const { return shape_; }
  [[nodiscard]] bool is_padded() const;
  /// As the peer is asked for it; empty if the peer has no such activation.
  [[nodiscard]] std::optional<GemmProblem> problem(Computes computes) const;

  /// So many that a lap through their inputs is three times the L2.
  [[nodiscard]] std::size_t copies() const { return copies_; }
  /// Counts round and round.
  [[nodiscard]] GemmBuffers copy(std::size_t index) const;

  /// Loads the module's binary and gives it a workspace. `module` must outlive the result.
  [[nodiscard]] Contestant enter(const ir::Module& module, const std::string& binary) const;
  /// Launches it once, and fails unless a sample of D is near an f64 reference.
  void check(const Contestant& contestant, Computes computes = Computes::everything) const;

 private:
  struct Operand {
    MatrixLayout layout;
    std::size_t pitch = 0;  ///< Bytes from one copy to the next.
    Buffer memory;
    Matrix period;  ///< Element i in memory is this one's element i, round and round.

    [[nodiscard]] double at(std::int64_t batch, std::int64_t row, std::int64_t col) const {
      return period.at(0, layout.index(batch, row, col) % period.cols());
    }
  };
  /// An element of D that is checked.
  struct Spot {
    std::int64_t batch = 0, row = 0, col = 0;
    double sum = 0;
    double norm = 0;    ///< Of the sum's terms.
    double addend = 0;  ///< C and the bias.
  };

  [[nodiscard]] Operand allocate(const MatrixLayout& layout, int batches, std::size_t copies) const;
  void fill(Operand& operand, std::size_t copies, Random& random) const;
  void choose_spots(std::int64_t batch, Random& random);
  void check_spot(const Spot& spot, double found, Computes computes) const;

  Arena& arena_;
  Gemm gemm_;
  GemmShape shape_;
  GemmProblem problem_;
  std::size_t copies_;
  Operand a_, b_, c_, d_, bias_;
  std::vector<Spot> spots_;  ///< In the order of their addresses.
};

}  // namespace mmagen
