#include "harness/bench.hpp"

#include <deque>

#include "gpu/timed_graph.hpp"
#include "harness/product_check.hpp"
#include "harness/verify_gemm.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

constexpr double turn_microseconds = 5000;
constexpr int heat_rounds = 3;
constexpr int final_rounds = 21;

GemmData packed_data(Gemm gemm, const GemmShape& shape) {
  gemm.options.alignment = 0;
  return {gemm, shape, 1, {.rounded = false}};
}

/// Copies of A, B and D, one after the other in device memory.
class Workload {
 public:
  Workload(const Resolution& resolution, const GemmShape& shape, CudaDevice& gpu)
      : gpu_(gpu),
        gemm_(resolution.spec),
        plan_(std::get<GemmPlan>(resolution.outcome)),
        data_(packed_data(gemm_, shape)),
        a_(data_.matrices.at(Role::a).front()),
        b_(data_.matrices.at(Role::b).front()),
        d_(data_.matrices.at(Role::d).front()),
        copy_bytes_(room(a_) + room(b_) + room(d_)),
        copies_(
            std::clamp<std::size_t>(ceil_div(3 * gpu.l2_bytes(), room(a_) + room(b_)), 2, 4096)),
        memory_(gpu, copies_ * copy_bytes_) {
    const std::vector<double> values = random_.normal(1 << 16);
    random_.fill(a_, values);
    random_.fill(b_, values);
    gpu.upload(copy(0).a, a_.bytes());
    gpu.upload(copy(0).b, b_.bytes());
    for (std::size_t i = 1; i < copies_; ++i) gpu.copy(copy(i).a, copy(0).a, room(a_) + room(b_));
  }

  void check(const Contestant& contestant) {
    std::ranges::fill(d_.bytes(), 0xff);
    gpu_.upload(copy(0).d, d_.bytes());
    contestant.launch(copy(0));
    gpu_.download(d_.bytes(), copy(0).d);
    check_elements(gemm_, plan_, data_, Sums::rounded, random_);
  }

  /// Each contestant's median time for one launch, over rounds in which each has a turn.
  [[nodiscard]] std::vector<double> race(const std::vector<Contestant>& contestants,
                                         int rounds) const {
    for (const Contestant& each : contestants) each.launch(copy(0));  // Loads its kernel.
    const double lap =
        TimedGraph(gpu_.stream(), [&] { launch(contestants.front(), copies_); }).microseconds();
    const std::size_t launches = copies_ * static_cast<std::size_t>(1 + turn_microseconds / lap);
    std::deque<TimedGraph> turns;
    for (const Contestant& each : contestants)
      turns.emplace_back(gpu_.stream(), [&] { launch(each, launches); });
    std::vector<std::vector<double>> times(turns.size());
    for (int round = 0; round < rounds; ++round) {
      for (std::size_t i = 0; i < turns.size(); ++i) {
        const std::size_t who =
            round % 2 == 0 ? i : turns.size() - 1 - i;  // Nobody always goes first.
        times[who].push_back(turns[who].microseconds() / static_cast<double>(launches));
      }
    }
    std::vector<double> medians;
    for (std::vector<double>& each : times) {
      std::ranges::sort(each);
      medians.push_back(each[each.size() / 2]);
    }
    return medians;
  }

 private:
  static std::size_t room(const Matrix& matrix) { return round_up(matrix.bytes().size(), 1024); }

  [[nodiscard]] GemmBuffers copy(std::size_t index) const {
    const DeviceAddress a = memory_.address() + index % copies_ * copy_bytes_;
    return {a, a + room(a_), a + room(a_) + room(b_)};
  }

  void launch(const Contestant& contestant, std::size_t count) const {
    for (std::size_t i = 0; i < count; ++i) contestant.launch(copy(i));
  }

  CudaDevice& gpu_;
  Random random_{1};
  Gemm gemm_;
  const GemmPlan& plan_;
  GemmData data_;
  Matrix& a_;
  Matrix& b_;
  Matrix& d_;
  std::size_t copy_bytes_;
  std::size_t copies_;
  Buffer memory_;
};

}  // namespace

void require_a_peer(const Spec& spec) {
  const Gemm gemm(spec);
  const auto is_wide_float = [](Element type) {
    return is_one_of(type, {Element::f16, Element::bf16});
  };
  const bool types = is_wide_float(gemm.a.type) && gemm.accumulator == Element::f32 &&
                     (gemm.d == gemm.a.type || gemm.d == Element::f32);
  const bool orders = gemm.a.k_contiguous && gemm.b.k_contiguous && gemm.layout_d == Order::row;
  if (types && orders && !gemm.a.is_sparse() && !gemm.b.is_sparse() && !gemm.options.batched &&
      gemm.options.epilogue == Epilogue{})
    return;
  refuse(
      "unimplemented", "",
      "bench has a peer only for a plain D = A B of f16 or bf16, with a row A and D and a col B");
}

BenchResult bench_gemm(const Resolution& resolution, const ir::Module& module,
                       const GemmShape& shape, CudaDevice& gpu, const Cublas& cublas) {
  const Spec& spec = resolution.spec;
  const GemmProblem problem{shape.m, shape.n, shape.k, present(spec.request.a),
                            present(spec.request.d)};
  const Contestant ours{module.name, [&](const GemmBuffers& buffers) {
                          const auto address = [](DeviceAddress each) {
                            return static_cast<std::int64_t>(each);
                          };
                          launch_gemm(module,
                                      {{"m", shape.m},
                                       {"n", shape.n},
                                       {"k", shape.k},
                                       {"a", address(buffers.a)},
                                       {"b", address(buffers.b)},
                                       {"d", address(buffers.d)}},
                                      gpu);
                        }};
  Workload workload(resolution, shape, gpu);
  workload.check(ours);
  const std::vector<Contestant> peers = cublas.contestants(problem);
  const std::vector<double> heats = workload.race(peers, heat_rounds);
  const Contestant& peer =
      peers[static_cast<std::size_t>(std::ranges::min_element(heats) - heats.begin())];
  workload.check(peer);
  const std::vector<double> times = workload.race({ours, peer}, final_rounds);
  return {shape, peer.name, times[0], times[1]};
}

}  // namespace mmagen
