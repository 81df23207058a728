#include "harness/verify_gemm.hpp"

#include <cmath>

#include "harness/product_check.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

/// NaN in every float type, so that reading padding or leaving a result unwritten shows.
constexpr std::uint8_t poison = 0xff;

Matrix poisoned(Element type, std::int64_t rows, std::int64_t cols, Order order, int padding) {
  Matrix matrix = aligned_matrix(type, rows, cols, order, padding);
  std::ranges::fill(matrix.bytes(), poison);
  return matrix;
}

/// -1, 0 and 1, with so many zeros that a sum of `k` products has a deviation of at most 24. Even
/// bf16 then holds every result, since it has all integers up to 256.
std::vector<double> small_integers(std::int64_t k) {
  std::vector<double> values(
      std::max<std::size_t>(3, static_cast<std::size_t>(std::ceil(std::sqrt(k) / 12))));
  values[0] = -1;
  values[1] = 1;
  return values;
}

void check_untouched(std::span<const std::uint8_t> bytes, std::string_view where) {
  if (std::ranges::count(bytes, poison) != std::ssize(bytes))
    fail(Exit::wrong_result, "the kernel wrote {}", where);
}

struct Trial {
  Matrix a;
  Matrix b;
  Matrix d;

  Trial(const Spec& spec, const GemmShape& shape, int padding)
      : a(poisoned(present(spec.request.a), shape.m, shape.k, Order::row, padding)),
        b(poisoned(present(spec.request.b), shape.k, shape.n, Order::col, padding)),
        d(poisoned(present(spec.request.d), shape.m, shape.n, Order::row, padding)) {}

  void run(const ir::Module& module, const std::vector<double>& values, Random& random,
           Device& device) {
    random.fill(a, values);
    random.fill(b, values);
    const auto bytes_of = [&](std::int64_t elements) {
      return static_cast<std::size_t>(elements * bits_of(d.type()) / 8);
    };
    const std::size_t row_bytes = bytes_of(d.stride());
    std::vector<std::uint8_t> guard(row_bytes, poison);
    const Buffer a_memory(device, a.bytes());
    const Buffer b_memory(device, b.bytes());
    const Buffer d_memory(device, d.bytes().size() + 2 * row_bytes);
    const DeviceAddress d_address = d_memory.address() + row_bytes;
    const std::array guards{d_memory.address(), d_address + d.bytes().size()};
    for (const DeviceAddress each : guards) device.upload(each, guard);
    device.upload(d_address, d.bytes());
    for (const DeviceAddress each : guards) device.forbid(each, row_bytes);
    launch_gemm(module,
                gemm_arguments({a, a_memory.address()}, {b, b_memory.address()}, {d, d_address}),
                device);
    device.download(d.bytes(), d_address);
    for (const DeviceAddress each : guards) {
      device.download(guard, each);
      check_untouched(guard, "outside D");
    }
    for (std::size_t start = 0; start < d.bytes().size(); start += row_bytes) {
      check_untouched(d.bytes().subspan(start, row_bytes).subspan(bytes_of(d.cols())),
                      "between the rows of D");
    }
  }
};

}  // namespace

std::string verify_gemm(const Resolution& resolution, const ir::Module& module,
                        const GemmShape& shape, Device& device) {
  const Spec& spec = resolution.spec;
  Random random(1);
  Trial trial(spec, shape, /*padding=*/0);
  trial.run(module, small_integers(shape.k), random, device);
  check_checksums(trial.a, trial.b, trial.d, random, &resolution.instruction().d);

  trial = Trial(spec, shape, /*padding=*/3);
  trial.run(module, random.normal(1 << 16), random, device);
  const std::int64_t compared =
      check_elements(trial.a, trial.b, trial.d, random, &resolution.instruction().d);
  return formatted("{}: {} checksums exact on integers, {} elements within bounds on normal data",
                   shape, shape.m + shape.n, compared);
}

}  // namespace mmagen
