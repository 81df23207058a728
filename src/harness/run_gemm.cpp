// The part of `run` that is a gemm's.
#include "harness/data/groups/group_data.hpp"
#include "harness/devices.hpp"
#include "harness/gemm_launch.hpp"
#include "harness/run.hpp"
#include "harness/run_groups.hpp"
#include "harness/run_scales.hpp"

namespace mmagen {
namespace {

/// The spec's fixed sizes, and the files' for its dynamic ones.
GemmShape shape_of(const Spec& spec, const UserArrays& arrays) {
  for (const Role role : {Role::a, Role::b}) {
    const UserArray& array = arrays.at(role);
    const std::size_t axes = array.shape().size();
    const auto fits = [](std::int64_t size) { return size <= max_dimension; };
    if ((axes == 2 || (axes == 3 && spec.gemm.steps(role))) &&
        std::ranges::all_of(array.shape(), fits))
      continue;
    fail(Exit::refused, "{}: its shape is {}, but must be {}{}, with sizes up to {}", array.name(),
         excerpt(shape_text(array.shape())),
         spec.gemm.steps(role) ? formatted("[{} x] ", batch_axis(spec.gemm)) : "", axes_of(role),
         max_dimension);
  }
  const auto a = std::span(arrays.at(Role::a).shape()).last(2);
  const auto b = std::span(arrays.at(Role::b).shape()).last(2);
  // Where a matrix fits only if it is transposed, its sizes are taken so, and its refusal says it.
  const bool only_a_is_transposed = !contains(b, a[1]) && a[0] == b[0];
  const std::int64_t k = spec.request.k ? *spec.request.k : a[only_a_is_transposed ? 0 : 1];
  const std::int64_t n = spec.request.n ? *spec.request.n : b[b[0] != k && b[1] == k ? 0 : 1];
  require_whole_pairs(spec, n);
  return shape_for(spec, std::nullopt, {a[1] != k && a[0] == k ? a[1] : a[0], n, k});
}

/// The groups, or the batch count from the first array that has a leading axis.
int batches_of(const Spec& spec, const RunInputs& inputs) {
  if (const std::optional<UserArray>& sizes = inputs.group_sizes) {
    if (length_of_list(*sizes, max_groups) == 0)
      fail(Exit::refused, "{}: it has no groups", sizes->name());
    return static_cast<int>(sizes->shape().front());
  }
  constexpr std::int64_t most = 1 << 16;
  for (const auto& [role, array] : inputs.arrays) {
    if (!spec.gemm.batched || array.shape().size() != 3) continue;
    if (array.shape()[0] < 1 || array.shape()[0] > most)
      fail(Exit::refused, "{}: it has {} batches, and run takes 1 to {}", array.name(),
           array.shape()[0], most);
    return static_cast<int>(array.shape()[0]);
  }
  return 1;
}

/// Of A, B or C: whether it has an axis of batches.
bool check_shape(const UserArray& array, Role role, const Gemm& gemm, const GemmShape& shape,
                 int batches) {
  const std::int64_t rows = role == Role::b ? shape.k : shape.m;
  const std::int64_t cols = role == Role::a ? shape.k : shape.n;
  const bool has_batches = gemm.options.steps(role) && array.shape().size() == 3;
  array.require_shape(
      has_batches ? ArrayShape{batches, rows, cols} : ArrayShape{rows, cols},
      formatted("{}{}", has_batches ? formatted("{} x ", batch_axis(gemm.options)) : "",
                axes_of(role)));
  return has_batches;
}

Role scaled_by(Role scales) { return scales == Role::scale_a ? Role::a : Role::b; }

void copy_scales(const UserScales& scales, std::vector<Matrix>& matrices) {
  for (std::int64_t batch = 0; Matrix& matrix : matrices) scales.copy_to(matrix, batch++);
}

/// A zero point is one of its input's own values.
void copy_zeros(const UserScales& given, const GemmInput& input, std::vector<Matrix>& zeros) {
  std::vector narrow(zeros.size(), Matrix(input.type, zeros.front().rows(), zeros.front().cols()));
  copy_scales(given, narrow);
  copy_scales(given, zeros);
}

/// Each group must be named as often as it would be in plain order, but a shard's any number of
/// times.
void copy_g_idx(const UserArray& array, const Gemm& gemm, Matrix& g_idx) {
  array.require_shape({g_idx.cols()}, "K");
  array.copy_to(g_idx);
  const std::int64_t size = group_size(gemm, g_idx.cols());
  std::map<std::int64_t, std::int64_t> uses;
  for (std::int64_t k = 0; k < g_idx.cols(); ++k) {
    const auto group = static_cast<std::int64_t>(g_idx.at(0, k));
    if (gemm.b.shards != 0) {
      const std::int64_t groups = gemm.b.blocks_in(g_idx.cols());
      if (group >= 0 && group < groups) continue;
      fail(Exit::refused, "{}: [{}] is {}, but the layer has {} groups", array.name(), k, group,
           groups);
    }
    const std::int64_t room =
        group < 0 ? 0 : std::clamp<std::int64_t>(g_idx.cols() - group * size, 0, size);
    if (++uses[group] > room)
      fail(Exit::refused, "{}: [{}] is {}, but that group has room for {} of K", array.name(), k,
           group, room);
  }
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

void copy_named_input(const UserArray& array, const EpilogueInput& input,
                      const GemmOptions& options, std::vector<Matrix>& matrices) {
  if (input.per == Per::launch) {
    if (array.shape() != ArrayShape{1}) array.require_shape({}, "one number");
    return array.copy_to(matrices.front());
  }
  ArrayShape wanted{matrices.front().cols()};
  std::string axes = input.per == Per::row ? "M" : "D's columns";
  if (input.per == Per::element) {
    wanted.insert(wanted.begin(), matrices.front().rows());
    axes.insert(0, "M x ");
  }
  const bool may_have_batches =
      input.per == Per::column ? options.has_batches() : options.steps(Role::d);
  if (may_have_batches && array.shape().size() > wanted.size()) {
    wanted.insert(wanted.begin(), std::ssize(matrices));
    axes.insert(0, formatted("{} x ", batch_axis(options)));
  } else {
    matrices.erase(matrices.begin() + 1, matrices.end());
  }
  array.require_shape(wanted, axes);
  copy_input(array, nullptr, matrices);
}

void copy_bias(const UserArray& array, const Gemm& gemm, Matrix& bias) {
  if (gemm.options.is_grouped() && array.shape().size() == 2) {
    array.require_shape({bias.rows(), bias.cols()}, "groups x N");
    return array.copy_to(bias);
  }
  array.require_shape({bias.cols()}, "N");
  Matrix one(bias.type(), 1, bias.cols());
  array.copy_to(one);
  for (std::int64_t i = 0; i < bias.rows() * bias.cols(); ++i)
    bias.set_code(i / bias.cols(), i % bias.cols(), one.code(0, i % bias.cols()));
}

void copy_epilogue(const RunInputs& inputs, const Gemm& gemm, GemmData& data) {
  if (inputs.bias) copy_bias(*inputs.bias, gemm, data.bias);
  for (const EpilogueInput& input : gemm.options.epilogue.inputs) {
    std::vector<Matrix>& matrices = data.named.at(input.name);
    matrices.resize(input.per == Per::launch ? 1 : static_cast<std::size_t>(data.batches),
                    Matrix(matrices.front()));
    copy_named_input(inputs.named.at(input.name), input, gemm.options, matrices);
  }
}

double scalar_for(const Gemm& gemm, std::string_view flag, double value) {
  const double rounded = decode(gemm.arithmetic(), encode(gemm.arithmetic(), value));
  if (is_integer(gemm.arithmetic()) && rounded != value)
    fail(Exit::refused, "{} is {}, but an s32 D is computed in integers", flag, value);
  return rounded;
}

void copy_inputs(const RunInputs& inputs, const Gemm& gemm, const GemmShape& in_memory,
                 GemmData& data) {
  const UserArrays& arrays = inputs.arrays;
  const auto scales = [&](const UserArray& array, Role input) {
    return UserScales(array, gemm, input, in_memory, data.batches);
  };
  for (const auto& [role, array] : arrays) {
    if (is_scale(role)) {
      copy_scales(scales(array, scaled_by(role)), data.matrices.at(role));
    } else {
      const GemmInput* input = role == Role::a ? &gemm.a : &gemm.b;
      copy_input(array, role == Role::c ? nullptr : input, data.matrices.at(role));
    }
  }
  if (inputs.zero_a) copy_zeros(scales(*inputs.zero_a, Role::a), gemm.a, data.zeros_a);
  if (inputs.zero_b) copy_zeros(scales(*inputs.zero_b, Role::b), gemm.b, data.zeros);
  if (inputs.offset_b) copy_scales(scales(*inputs.offset_b, Role::b), data.offsets);
  if (inputs.g_idx) copy_g_idx(*inputs.g_idx, gemm, data.g_idx);
  for (const auto& [role, array] : inputs.global_scales) copy_global_scale(array, role, gemm, data);
  copy_epilogue(inputs, gemm, data);
  data.alpha = scalar_for(gemm, "--alpha", inputs.alpha.value_or(1));
  data.beta = scalar_for(gemm, "--beta", inputs.beta.value_or(arrays.contains(Role::c) ? 1 : 0));
}

/// Rows that a launch leaves alone are 0.
std::vector<Matrix> product_of(const ir::Module& module, const Gemm& gemm, GemmData& data,
                               Device& device) {
  try {
    run_gemm(module, gemm, data, device);
  } catch (const Unpackable& error) {
    fail(Exit::refused, "{}", error.what());
  }
  for_each_row_left_alone(gemm, data, [](Matrix& matrix, std::int64_t row) {
    for (std::int64_t col = 0; col < matrix.cols(); ++col) matrix.set_code(row, col, 0);
  });
  return std::move(data.matrices.at(Role::d));
}

}  // namespace

PreparedRun prepare_gemm(const Spec& spec, const RunInputs& inputs) {
  const Gemm gemm(spec);
  const UserArrays& arrays = inputs.arrays;
  Spec of_a = spec;
  if (inputs.a_rows) of_a.request.m.reset();
  // A gathered A has a height of its own.
  const GemmShape in_memory = shape_of(of_a, arrays);
  GemmShape shape = in_memory;
  if (inputs.a_rows) shape.m = gemm.m.value_or(length_of_list(*inputs.a_rows, max_dimension));
  const int batches = batches_of(spec, inputs);
  const auto has_batches = [&](const UserArray& array, Role role) {
    if (is_scale(role))
      return UserScales(array, gemm, scaled_by(role), in_memory, batches).has_batches();
    return check_shape(array, role, gemm, role == Role::c ? shape : in_memory, batches);
  };
  std::vector<Role> shared;
  for (const auto& [role, array] : arrays) {
    if (!has_batches(array, role)) shared.push_back(role);
  }
  const bool has_batch_axis =
      gemm.options.is_grouped() ? gemm.options.steps(Role::d) : shared.size() < arrays.size();
  for (const auto& [array, role] : {std::pair{&inputs.zero_a, Role::scale_a},
                                    {&inputs.zero_b, Role::scale_b},
                                    {&inputs.offset_b, Role::scale_b}}) {
    if (*array && has_batches(**array, role)) std::erase(shared, role);
  }
  if (gemm.expands_weights() && gemm.b.scaling && !contains(shared, Role::scale_b))
    std::erase(shared, Role::b);
  if (gemm.a.has_zero() && !contains(shared, Role::scale_a)) std::erase(shared, Role::a);
  require_testable({std::max(shape.m, inputs.d_row_count.value_or(0)), shape.n, shape.k}, batches,
                   gemm.options);
  const int products = gemm.options.steps(Role::a) ? batches : 1;
  if (inputs.is_simulated) simulated_multiplies(shape, products);
  const auto data =
      std::make_shared<GemmData>(gemm, shape, batches, Spacing{}, shared,
                                 read_routing(gemm.options, inputs, shape, in_memory.m));
  copy_inputs(inputs, gemm, in_memory, *data);
  return {shape,
          [gemm, data](const ir::Module& module, Device& device) {
            return product_of(module, gemm, *data, device);
          },
          products, has_batch_axis,
          [data](const std::string& name) {
            return std::move(name == "scale_d" ? data->scale_d : data->named.at(name));
          }};
}

}  // namespace mmagen
