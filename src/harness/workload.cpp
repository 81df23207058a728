#include "harness/workload.hpp"

#include <cmath>

#include "harness/gemm_launch.hpp"
#include "harness/gemm_values.hpp"
#include "harness/product_check.hpp"
#include "support/arithmetic.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace mmagen {
namespace {

using Index = std::int64_t;

/// Whole bytes of any type, times a prime, so that nearby lines differ.
constexpr Index period_elements = Index{8} * 8191;

std::size_t bytes_of(Element type, Index elements) {
  return static_cast<std::size_t>(ceil_div(elements * bits_of(type), 8));
}

std::size_t pitch_of(const MatrixLayout& layout, int batches) {
  constexpr std::size_t widest_promise = 4096;
  return round_up(bytes_of(layout.type, layout.stride() * batches), widest_promise);
}

GemmProblem plain_problem(const Gemm& gemm, const GemmShape& shape, int batches) {
  const auto layout = [&](Element type, Index rows, Index cols, bool by_rows) {
    return MatrixLayout{type, rows, cols, by_rows ? Order::row : Order::col,
                        stride_for(gemm, {.rounded = false}, type, by_rows ? cols : rows)};
  };
  const bool d_by_rows = gemm.layout_d == Order::row;
  return {.a = layout(gemm.a.type, shape.m, shape.k, gemm.a.k_contiguous),
          .b = layout(gemm.b.type, shape.k, shape.n, !gemm.b.k_contiguous),
          .c = layout(gemm.c, shape.m, shape.n, d_by_rows),
          .d = layout(gemm.d, shape.m, shape.n, d_by_rows),
          .batches = batches,
          .accumulator = gemm.accumulator,
          .fast_accumulate = gemm.options.fast_accumulate};
}

std::size_t copies_for(const GemmProblem& problem, std::size_t l2_bytes) {
  constexpr std::size_t most_copies = 1024;
  const std::size_t inputs =
      pitch_of(problem.a, problem.batches) + pitch_of(problem.b, problem.batches);
  return std::clamp<std::size_t>(ceil_div(3 * l2_bytes, inputs), 1, most_copies);
}

/// Repeats the first `filled` bytes up to `total`, doubling them each time.
void repeat(Arena& arena, DeviceAddress address, std::size_t filled, std::size_t total) {
  for (; filled < total; filled *= 2)
    arena.copy(address + filled, address, std::min(filled, total - filled));
}

/// One in each of a few equal parts, and the last.
std::vector<Index> sample_of(Index size, Random& random) {
  constexpr Index parts = 24;
  const Index part = ceil_div(size, parts);
  std::vector<Index> chosen;
  for (Index first = 0; first < size; first += part)
    chosen.push_back(random.between(first, std::min(first + part, size) - 1));
  add_once(chosen, size - 1);
  return chosen;
}

/// As a share of the norm of a sum's terms. It admits any order of summation, and still shows one
/// block of K that is missing; holding a kernel to its own arithmetic is the job of `verify`.
double tolerance_of(const Gemm& gemm, Index k) {
  if (gemm.arithmetic() == Element::s32) return 0;
  const bool short_sums = gemm.options.fast_accumulate || gemm.accumulator == Element::f16;
  return 0x1p-7 + (short_sums ? std::sqrt(static_cast<double>(k)) * 0x1p-10 : 0);
}

}  // namespace

Workload::Workload(const Gemm& gemm, const GemmShape& shape, int batches, Arena& arena)
    : arena_(arena),
      gemm_(gemm),
      shape_(shape),
      problem_(plain_problem(gemm, shape, batches)),
      copies_(copies_for(problem_, arena.l2_bytes())),
      a_(allocate(problem_.a, batches, copies_)),
      b_(allocate(problem_.b, batches, copies_)),
      c_(allocate(problem_.c, batches, gemm.options.epilogue.beta ? copies_ : 0)),
      d_(allocate(problem_.d, batches, copies_)),
      bias_(allocate({gemm.c, 1, shape.n, Order::row, shape.n}, 1, 1)) {
  Random random(1);
  fill(a_, copies_, random);
  fill(b_, copies_, random);
  if (gemm.options.epilogue.beta) fill(c_, copies_, random);
  if (gemm.options.epilogue.bias) fill(bias_, 1, random);
  choose_spots(0, random);
  if (batches > 1) choose_spots(batches - 1, random);
  std::ranges::sort(spots_, {}, [&](const Spot& spot) {
    return d_.layout.index(spot.batch, spot.row, spot.col);
  });
}

Workload::Operand Workload::allocate(const MatrixLayout& layout, int batches,
                                     std::size_t copies) const {
  const std::size_t pitch = pitch_of(layout, batches);
  return {layout, pitch, Buffer(arena_.device(), pitch * copies),
          Matrix(layout.type, 1, period_elements)};
}

void Workload::fill(Operand& operand, std::size_t copies, Random& random) const {
  random.fill(operand.period, random_values(operand.layout.type, random));
  const std::span<const std::uint8_t> period = operand.period.bytes();
  const DeviceAddress address = operand.memory.address();
  arena_.device().upload(address, period.first(std::min(period.size(), operand.pitch)));
  repeat(arena_, address, period.size(), operand.pitch);
  repeat(arena_, address, operand.pitch, operand.pitch * copies);
}

void Workload::choose_spots(Index batch, Random& random) {
  const std::vector<Index> rows = sample_of(shape_.m, random);
  const std::vector<Index> cols = sample_of(shape_.n, random);
  std::vector<std::vector<double>> columns(cols.size());
  parallel_for(cols.size(), [&](std::size_t j) {
    for (Index k = 0; k < shape_.k; ++k) columns[j].push_back(b_.at(batch, k, cols[j]));
  });
  const std::size_t first = spots_.size();
  spots_.resize(first + rows.size() * cols.size());
  parallel_for(rows.size(), [&](std::size_t i) {
    std::vector<double> row;
    row.reserve(static_cast<std::size_t>(shape_.k));
    for (Index k = 0; k < shape_.k; ++k) row.push_back(a_.at(batch, rows[i], k));
    for (std::size_t j = 0; j < cols.size(); ++j) {
      double sum = 0;
      double squares = 1;  // Leaves a short sum room for the error of an activation.
      for (std::size_t k = 0; k < row.size(); ++k) {
        const double term = row[k] * columns[j][k];
        sum += term;
        squares += term * term;
      }
      // An operand that was never filled holds zeros.
      const double addend = c_.at(batch, rows[i], cols[j]) + bias_.at(0, 0, cols[j]);
      spots_[first + i * cols.size() + j] = {batch, rows[i], cols[j], sum, std::sqrt(squares),
                                             addend};
    }
  });
}

bool Workload::is_padded() const {
  return std::ranges::any_of(std::array{problem_.a, problem_.b, problem_.d},
                             [](const MatrixLayout& each) { return each.ld != each.length(); });
}

std::optional<GemmProblem> Workload::problem(Computes computes) const {
  static const std::map<Activation, GemmProblem::Activation> activations{
      {Activation::none, GemmProblem::Activation::none},
      {Activation::relu, GemmProblem::Activation::relu},
      {Activation::gelu_tanh, GemmProblem::Activation::gelu_tanh}};
  if (computes == Computes::plain_product) return problem_;
  const Epilogue& epilogue = gemm_.options.epilogue;
  if (!activations.contains(epilogue.activation)) return std::nullopt;
  GemmProblem whole = problem_;
  whole.adds_c = epilogue.beta;
  whole.bias = epilogue.bias ? bias_.memory.address() : 0;
  whole.activation = activations.at(epilogue.activation);
  return whole;
}

GemmBuffers Workload::copy(std::size_t index) const {
  const auto address = [&](const Operand& operand) {
    return operand.memory.address() + index % copies_ * operand.pitch;
  };
  return {address(a_), address(b_), gemm_.options.epilogue.beta ? address(c_) : 0, address(d_)};
}

Contestant Workload::enter(const ir::Module& module, const std::string& binary) const {
  const std::int64_t one = scalar_argument(gemm_.arithmetic(), 1);
  LauncherArguments fixed{{"m", shape_.m},
                          {"n", shape_.n},
                          {"k", shape_.k},
                          {"batch", problem_.batches},
                          {"alpha", one},
                          {"beta", one},
                          {"bias", bias_.memory.argument()}};
  for (const auto& [name, operand] : {std::pair{'a', &a_}, {'b', &b_}, {'c', &c_}, {'d', &d_}}) {
    fixed[formatted("ld{}", name)] = operand->layout.ld;
    fixed[formatted("stride_{}", name)] = operand->layout.stride();
  }
  const auto with = [](LauncherArguments arguments, const GemmBuffers& buffers) {
    for (const auto& [name, address] :
         {std::pair{"a", buffers.a}, {"b", buffers.b}, {"c", buffers.c}, {"d", buffers.d}})
      arguments[name] = static_cast<std::int64_t>(address);
    return arguments;
  };
  Device& device = arena_.device();
  const std::function<void()> use_kernels = arena_.load(binary);
  use_kernels();
  const auto bytes = static_cast<std::size_t>(
      run_host(*present(module.launcher).workspace_bytes, with(fixed, copy(0)), {}, device));
  const auto workspace = std::make_shared<Buffer>(device, bytes);
  if (bytes != 0) arena_.fill(workspace->address(), 0, bytes);
  return {module.name, [=, &module, &device](const GemmBuffers& buffers) {
            LauncherArguments arguments = with(fixed, buffers);
            arguments["workspace"] = workspace->argument();
            use_kernels();
            launch_gemm(module, arguments, device);
          }};
}

void Workload::check(const Contestant& contestant, Computes computes) const {
  const MatrixLayout& d = d_.layout;
  arena_.fill(d_.memory.address(), GemmData::poison, d_.pitch);
  contestant.launch(copy(0));
  Matrix line(d.type, 1, d.length());
  Index line_start = -1;
  for (const Spot& spot : spots_) {
    const Index index = d.index(spot.batch, spot.row, spot.col);
    if (const Index start = index - index % d.ld; start != line_start) {
      arena_.device().download(line.bytes(), d_.memory.address() + bytes_of(d.type, start));
      line_start = start;
    }
    check_spot(spot, line.at(0, index - line_start), computes);
  }
}

void Workload::check_spot(const Spot& spot, double found, Computes computes) const {
  const bool plain = computes == Computes::plain_product;
  const double expected =
      plain ? spot.sum : activated(gemm_.options.epilogue.activation, spot.sum + spot.addend);
  // The peer may round the sum before its epilogue.
  const double bound =
      tolerance_of(gemm_, shape_.k) * spot.norm + 2 * unit_roundoff(gemm_.d) * std::abs(spot.sum);
  if (found >= stored_as(gemm_.d, expected - bound) &&
      found <= stored_as(gemm_.d, expected + bound))
    return;
  fail(Exit::wrong_result, "D{}[{}][{}] is {}, but should be {} within {:.3g} and its rounding",
       problem_.batches == 1 ? "" : formatted("[{}]", spot.batch), spot.row, spot.col, found,
       expected, bound);
}

}  // namespace mmagen
