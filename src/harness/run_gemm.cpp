// The part of `run` that is a gemm's.
#include "harness/gemm_launch.hpp"
#include "harness/run.hpp"

namespace mmagen {
namespace {

/// The spec's fixed sizes, and the files' for its dynamic ones.
GemmShape shape_of(const Spec& spec, const UserArrays& arrays) {
  for (const Role role : {Role::a, Role::b}) {
    const UserArray& array = arrays.at(role);
    const std::size_t axes = array.shape().size();
    const auto fits = [](std::int64_t size) { return size <= max_dimension; };
    if ((axes == 2 || (axes == 3 && spec.gemm.batched)) && std::ranges::all_of(array.shape(), fits))
      continue;
    fail(Exit::refused, "{}: its shape is {}, but must be {}{}, with sizes up to {}", array.name(),
         excerpt(shape_text(array.shape())), spec.gemm.batched ? "[batch x] " : "", axes_of(role),
         max_dimension);
  }
  const auto a = std::span(arrays.at(Role::a).shape()).last(2);
  return shape_for(spec, std::nullopt, {a[0], arrays.at(Role::b).shape().back(), a[1]});
}

/// The first leading axis.
int batches_of(const Spec& spec, const UserArrays& arrays) {
  constexpr std::int64_t most = 1 << 16;
  for (const auto& [role, array] : arrays) {
    if (!spec.gemm.batched || array.shape().size() != 3) continue;
    if (array.shape()[0] < 1 || array.shape()[0] > most)
      fail(Exit::refused, "{}: it has {} batches, and run takes 1 to {}", array.name(),
           array.shape()[0], most);
    return static_cast<int>(array.shape()[0]);
  }
  return 1;
}

ArrayShape shape_wanted(Role role, const GemmShape& shape, int scale_block) {
  const std::int64_t blocks = scale_block == 0 ? 0 : (shape.k + scale_block - 1) / scale_block;
  const std::map<Role, ArrayShape> shapes{{Role::a, {shape.m, shape.k}},
                                          {Role::b, {shape.k, shape.n}},
                                          {Role::c, {shape.m, shape.n}},
                                          {Role::scale_a, {shape.m, blocks}},
                                          {Role::scale_b, {blocks, shape.n}}};
  return shapes.at(role);
}

void copy_input(const UserArray& array, const GemmInput* input, std::vector<Matrix>& matrices) {
  for (std::int64_t batch = 0; Matrix& matrix : matrices) {
    array.copy_to(matrix, batch++);
    try {
      if (input != nullptr && input->is_sparse())
        require_sparsity(matrix, input->sparsity, input->role == Role::a ? Order::row : Order::col);
    } catch (const Error& error) {
      fail(error.status(), "{}: {}{}", array.name(),
           matrices.size() == 1 ? "" : formatted("batch {}, ", batch - 1), error.what());
    }
  }
}

double scalar_for(const Gemm& gemm, std::string_view flag, double value) {
  const double rounded = decode(gemm.arithmetic(), encode(gemm.arithmetic(), value));
  if (is_integer(gemm.arithmetic()) && rounded != value)
    fail(Exit::refused, "{} is {}, but an s32 D is computed in integers", flag, value);
  return rounded;
}

}  // namespace

PreparedRun prepare_gemm(const Spec& spec, const RunInputs& inputs) {
  const Gemm gemm(spec);
  const UserArrays& arrays = inputs.arrays;
  const GemmShape shape = shape_of(spec, arrays);
  const int batches = batches_of(spec, arrays);
  std::vector<Role> shared;
  for (const auto& [role, array] : arrays) {
    ArrayShape wanted = shape_wanted(role, shape, gemm.a.scaling ? gemm.a.scaling->k : 0);
    const bool has_batches = gemm.options.batched && array.shape().size() == 3;
    if (has_batches) {
      wanted.insert(wanted.begin(), batches);
    } else {
      shared.push_back(role);
    }
    array.require_shape(wanted, formatted("{}{}", has_batches ? "batch x " : "", axes_of(role)));
  }
  require_testable(shape, batches);
  const auto data = std::make_shared<GemmData>(gemm, shape, batches, Spacing{}, shared);
  for (const auto& [role, array] : arrays) {
    const GemmInput* input = role == Role::a ? &gemm.a : &gemm.b;
    copy_input(array, role <= Role::b ? input : nullptr, data->matrices.at(role));
  }
  if (inputs.bias) {
    inputs.bias->require_shape({shape.n}, "N");
    inputs.bias->copy_to(data->bias);
  }
  data->alpha = scalar_for(gemm, "--alpha", inputs.alpha.value_or(1));
  data->beta = scalar_for(gemm, "--beta", inputs.beta.value_or(arrays.contains(Role::c) ? 1 : 0));
  return {shape,
          [gemm, data](const ir::Module& module, Device& device) {
            run_gemm(module, gemm, *data, device);
            return std::move(data->matrices.at(Role::d));
          },
          batches, shared.size() < arrays.size()};
}

}  // namespace mmagen
