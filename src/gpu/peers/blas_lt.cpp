#include "gpu/peers/blas_lt.hpp"

#include <utility>

#include "gpu/peers/calls.hpp"

namespace mmagen {
namespace {

Element accumulator_in(const LtDialect& dialect, const GemmProblem& problem) {
  return dialect.compute_types.contains(problem.accumulator) ? problem.accumulator : Element::f32;
}

std::uint32_t epilogue_bit(GemmProblem::Activation activation) {
  switch (activation) {
    case GemmProblem::Activation::none: return 0;
    case GemmProblem::Activation::relu: return lt::EPILOGUE_RELU;
    case GemmProblem::Activation::gelu_tanh: return lt::EPILOGUE_GELU;
  }
  fail(Exit::bug, "no such activation");
}

std::uint32_t epilogue_of(const GemmProblem& problem) {
  const std::uint32_t bits =
      epilogue_bit(problem.activation) | (problem.bias != 0 ? lt::EPILOGUE_BIAS : 0);
  return bits == 0 ? lt::EPILOGUE_DEFAULT : bits;
}

/// The libraries want a description even of a C that they do not read.
MatrixLayout c_for(const LtDialect& dialect, const GemmProblem& problem) {
  if (problem.adds_c) return problem.c;
  MatrixLayout unread = problem.d;
  if (is_fp8(unread.type) && !dialect.takes_fp8_c) unread.type = Element::bf16;
  return unread;
}

}  // namespace

ColumnMajor::ColumnMajor(const LtDialect& dialect, const GemmProblem& problem)
    : swapped(problem.d.order == Order::row),
      left(swapped ? problem.b : problem.a),
      right(swapped ? problem.a : problem.b),
      left_operation(dialect.operations.at(left.order == problem.d.order ? 0 : 1)),
      right_operation(dialect.operations.at(right.order == problem.d.order ? 0 : 1)),
      compute_type(dialect.compute_types.at(
          problem.a.type == Element::tf32 ? Element::tf32 : accumulator_in(dialect, problem))),
      scale_type(problem.accumulator == Element::s32 && problem.d.type != Element::s32
                     ? Element::f32
                     : accumulator_in(dialect, problem)),
      alpha(encode(scale_type, 1)),
      beta(problem.adds_c ? alpha : 0) {}

template <class... Parameters>
void BlasLt::call(CFunction<int(Parameters...)> function,
                  std::type_identity_t<Parameters>... arguments) const {
  call_library(library_, (dialect_.prefix + function.name).c_str(), arguments...);
}

template <class... Parameters>
Owned BlasLt::create(CFunction<int(Handle*, Parameters...)> function, lt::Destructor destroy,
                     std::type_identity_t<Parameters>... arguments) const {
  Handle object = nullptr;
  call(function, &object, arguments...);
  return owner_of(object, dialect_.prefix + destroy.name, library_);
}

template <class T>
void BlasLt::set(const Descriptor& descriptor, int attribute, const T& value) const {
  call(descriptor.setter, descriptor.object.get(), attribute, &value, sizeof value);
}

BlasLt::BlasLt(SharedLibrary library, LtDialect dialect, Device& device, Handle stream)
    : library_(std::move(library)),
      dialect_(std::move(dialect)),
      device_(device),
      stream_(stream),
      workspace_(device, dialect_.workspace_bytes),
      handle_(create(lt::Create, lt::Destroy)) {}

Owned BlasLt::describe_matrix(const MatrixLayout& matrix, int batches) const {
  const Descriptor layout{
      create(lt::MatrixLayoutCreate, lt::MatrixLayoutDestroy, dialect_.data_types.at(matrix.type),
             matrix.length(), matrix.lines(), matrix.ld),
      lt::MatrixLayoutSetAttribute};
  if (batches > 1) {
    set(layout, dialect_.batch_count, batches);
    set(layout, dialect_.batch_offset, matrix.stride());
  }
  return layout.object;
}

BlasLt::Descriptor BlasLt::describe_product(const GemmProblem& problem) const {
  const ColumnMajor seen(dialect_, problem);
  Descriptor product{create(lt::MatmulDescCreate, lt::MatmulDescDestroy, seen.compute_type,
                            dialect_.data_types.at(seen.scale_type)),
                     lt::MatmulDescSetAttribute};
  set(product, dialect_.transposes[0], seen.left_operation);
  set(product, dialect_.transposes[1], seen.right_operation);
  set(product, dialect_.epilogue, epilogue_of(problem));
  if (problem.fast_accumulate && dialect_.fast_accumulate)
    set(product, *dialect_.fast_accumulate, std::int8_t{1});
  if (problem.bias == 0) return product;
  set(product, dialect_.bias_pointer, problem.bias);
  if (problem.c.type != problem.d.type || bits_of(problem.a.type) <= 8)
    set(product, dialect_.bias_type, dialect_.data_types.at(problem.c.type));
  return product;
}

Owned BlasLt::describe_preference(const GemmProblem& problem) const {
  constexpr std::uint32_t in_compute_type = 2;
  const Descriptor preference{create(lt::MatmulPreferenceCreate, lt::MatmulPreferenceDestroy),
                              lt::MatmulPreferenceSetAttribute};
  set(preference, lt::MATMUL_PREF_MAX_WORKSPACE_BYTES, dialect_.workspace_bytes);
  // Split-K's partial results are never rounded to a narrower D, as mmagen's are not.
  if (problem.d.type != problem.accumulator && dialect_.reduction_schemes)
    set(preference, *dialect_.reduction_schemes, in_compute_type);
  return preference.object;
}

/// The scales of the left matrix, then those of the right one; empty without scales.
std::vector<LtScales> BlasLt::place_scales(const GemmProblem& problem) const {
  const auto modes = scale_modes_for(problem, dialect_.scale_modes);
  if (!modes) return {};
  std::vector<LtScales> scales{{device_, problem, Role::a, modes->front()},
                               {device_, problem, Role::b, modes->back()}};
  if (ColumnMajor(dialect_, problem).swapped) std::swap(scales[0], scales[1]);
  return scales;
}

void BlasLt::use_scales(const Descriptor& product, const std::vector<LtScales>& scales,
                        std::size_t copy) const {
  constexpr std::array modes{lt::MATMUL_DESC_A_SCALE_MODE, lt::MATMUL_DESC_B_SCALE_MODE};
  for (std::size_t side = 0; side < scales.size(); ++side) {
    // CUDA before 12.8 and ROCm 6 have only the default mode, and no attribute for it.
    if (scales[side].mode() != ScaleMode::scalar)
      set(product, modes.at(side), static_cast<std::int32_t>(scales[side].mode()));
    set(product, dialect_.scale_pointers.at(side), scales[side].address(copy));
  }
}

bool BlasLt::can_describe(const GemmProblem& problem) const {
  for (const MatrixLayout& matrix : {problem.a, problem.b, problem.c, problem.d}) {
    if (!dialect_.data_types.contains(matrix.type)) return false;
  }
  if (problem.scales && !scale_modes_for(problem, dialect_.scale_modes)) return false;
  // The bias runs along the lines of D.
  return problem.bias == 0 || problem.d.order == Order::row;
}

std::vector<Contestant> BlasLt::heuristics(const GemmProblem& problem) const {
  if (!can_describe(problem)) return {};
  const ColumnMajor seen(dialect_, problem);
  const Descriptor product = describe_product(problem);
  const Owned left = describe_matrix(seen.left, problem.batches);
  const Owned right = describe_matrix(seen.right, problem.batches);
  const Owned c = describe_matrix(c_for(dialect_, problem), problem.batches);
  const Owned d = describe_matrix(problem.d, problem.batches);
  const std::vector<LtScales> scales = place_scales(problem);
  use_scales(product, scales, 0);

  constexpr int most = 8;
  const std::size_t words = (dialect_.algorithm_bytes + sizeof(lt::HeuristicTail)) / 8;
  std::vector<std::uint64_t> found(most * words);
  int count = 0;
  const Owned preference = describe_preference(problem);
  try {
    call(lt::MatmulAlgoGetHeuristic, handle_.get(), product.object.get(), left.get(), right.get(),
         c.get(), d.get(), preference.get(), most, found.data(), &count);
  } catch (const Error&) {
    return {};  // That is how the library says that it has no kernel.
  }
  std::vector<Contestant> result;
  for (std::size_t i = 0; std::cmp_less(i, count); ++i) {
    const auto launch = [=, this](const GemmBuffers& buffers) {
      const auto [first, second] = seen.inputs(buffers);
      use_scales(product, scales, buffers.copy);
      call(lt::Matmul, handle_.get(), product.object.get(), &seen.alpha, first, left.get(), second,
           right.get(), &seen.beta, problem.adds_c ? buffers.c : buffers.d, c.get(), buffers.d,
           d.get(), &found[i * words], workspace(), dialect_.workspace_bytes, stream_);
    };
    result.push_back({formatted("{} #{}", dialect_.name, i + 1), launch});
  }
  return result;
}

}  // namespace mmagen
