#include "harness/verify_gemm.hpp"

#include <cmath>

#include "harness/instruction_case.hpp"
#include "harness/product_check.hpp"

namespace mmagen {
namespace {

using Values = std::vector<double>;

/// -1, 0 and 1, with so many zeros that a sum of `k` products stays within 256. Even bf16 then
/// holds every result.
Values small_integers(std::int64_t k) {
  Values values(std::max<std::size_t>(3, static_cast<std::size_t>(std::ceil(std::sqrt(k) / 12))));
  values[0] = -1;
  values[1] = 1;
  return values;
}

void fill(GemmData& data, const Gemm& gemm, Random& random,
          const std::function<Values(Element)>& values_of) {
  for (auto& [role, matrices] : data.matrices) {
    for (Matrix& matrix : matrices) {
      if (role != Role::d) random.fill(matrix, values_of(matrix.type()));
      for (const GemmInput* input : {&gemm.a, &gemm.b}) {
        if (input->role == role && input->is_sparse()) prune(matrix, input->sparsity, random, role);
      }
    }
  }
}

bool holds_every_sum(const Gemm& gemm, std::int64_t k) {
  const bool wide_enough = bits_of(gemm.d) >= 16 || (gemm.d == Element::s8 && k <= 127);
  return wide_enough && gemm.options.epilogue.activation == Activation::none;
}

}  // namespace

Values random_values(Element type, Random& random) {
  if (is_scale_format(type)) return {0.25, 0.5, 1, 2, type == Element::ue4m3 ? 1.625 : 4};
  Values values = random.normal(4096);
  for (double& value : values) {
    if (is_integer(type)) value *= std::min(largest(type), 1000.0) / 2;
    // Some GPUs flush f16's subnormals. The zeros that this makes have both signs.
    if (std::abs(value) < 0x1p-6) value *= 0;
  }
  return values;
}

std::int64_t simulated_multiplies(const Spec& spec, const GemmTrial& trial) {
  return std::ssize(trial.spacings) *
         simulated_multiplies(trial.shape, spec.gemm.batched ? trial.batches : 1);
}

std::string verify_gemm(const Resolution& resolution, const ir::Module& module,
                        const GemmTrial& trial, Device& device) {
  const Gemm gemm(resolution.spec);
  const auto& plan = std::get<GemmPlan>(resolution.outcome);
  const int batches = gemm.options.batched ? trial.batches : 1;
  Random random(trial.seed);
  std::string exact;
  {
    GemmData data(gemm, trial.shape, batches, trial.spacings[0], trial.shared);
    fill(data, gemm, random, [&](Element type) {
      return is_scale_format(type) ? Values{1} : small_integers(trial.shape.k);
    });
    run_gemm(module, gemm, data, device);
    exact = holds_every_sum(gemm, trial.shape.k)
                ? formatted("{} checksums", check_checksums(gemm, plan, data, random))
                : formatted("{} elements", check_elements(gemm, plan, data, Sums::exact, random));
  }
  GemmData data(gemm, trial.shape, batches, trial.spacings[1], trial.shared);
  fill(data, gemm, random, [&](Element type) { return random_values(type, random); });
  random.fill(data.bias, random_values(gemm.c, random));
  const bool in_integers = is_integer(gemm.arithmetic());
  if (gemm.options.epilogue.alpha)
    data.alpha = in_integers ? 3 : 0.375 / (is_integer(gemm.a.type) ? 64 : 1);
  if (gemm.options.epilogue.beta) data.beta = in_integers ? -2 : -1.25;
  run_gemm(module, gemm, data, device, trial.repeat);
  const std::int64_t compared = check_elements(gemm, plan, data, Sums::rounded, random);
  if (gemm.a.scaling) check_scale_converters(module, data.at(Role::scale_a, 0), device);
  return formatted("{}: {} exact on integers, {} elements within bounds on random data",
                   trial.shape, exact, compared);
}

}  // namespace mmagen
