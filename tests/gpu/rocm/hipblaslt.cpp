// The mock's hipBLASLt, which computes on the host as the library's header says. It finds three
// algorithms, of 25, 20 and 40 microseconds.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "gpu/hip/hipblaslt_api.hpp"
#include "gpu/peers/lt_api.hpp"
#include "gpu/rocm/machine.hpp"
#include "numeric/element.hpp"
#include "support/system/process.hpp"

namespace mmagen::mock {
namespace {

using namespace hip;
using Index = std::int64_t;

constexpr int not_supported = 7;
constexpr std::array algorithm_microseconds{25.0, 20.0, 40.0};

struct Attributes {
  std::map<int, std::string> values;

  void set(int key, const void* bytes, std::size_t size) {
    values[key].assign(static_cast<const char*>(bytes), size);
  }
  template <class T>
  [[nodiscard]] T get(int key, T value) const {
    if (!values.contains(key)) return value;
    expect(values.at(key).size() == sizeof value, formatted("attribute {} has another size", key));
    std::memcpy(&value, values.at(key).data(), sizeof value);
    return value;
  }
};

struct Library {};
struct Preference : Attributes {};
struct MatrixDescription : Attributes {
  Element type{};
  Index rows = 0, cols = 0, ld = 0;
};
struct ProductDescription : Attributes {
  int compute = 0;
  Element scale{};
};
struct Heuristic {
  Algorithm algorithm;
  lt::HeuristicTail tail;
};

Element element_of(int type) {
  using enum Element;
  static const std::map<int, Element> elements{{HIP_R_32F, f32},
                                               {HIP_R_64F, f64},
                                               {HIP_R_16F, f16},
                                               {HIP_R_16BF, bf16},
                                               {HIP_R_8I, s8},
                                               {HIP_R_32I, s32},
                                               {HIP_R_8F_E4M3, e4m3},
                                               {HIP_R_8F_E5M2, e5m2},
                                               {HIP_R_8F_E4M3_FNUZ, e4m3fnuz},
                                               {HIP_R_4F_E2M1, e2m1},
                                               {HIP_R_8F_E5M2_FNUZ, e5m2fnuz}};
  if (!elements.contains(type)) throw Failure{not_supported};
  return elements.at(type);
}

double read(Element type, lt::Address array, Index index) {
  const auto bits = static_cast<std::size_t>(bits_of(type));
  const std::size_t first = static_cast<std::size_t>(index) * bits;
  const std::span bytes = machine().bytes_at(array + first / 8, (bits + 7) / 8);
  std::uint64_t code = 0;
  std::memcpy(&code, bytes.data(), bytes.size());
  return decode(type, bits < 8 ? (code >> (first % 8)) % (1U << bits) : code);
}

double read_on_host(Element type, const void* scalar) {
  std::uint64_t code = 0;
  std::memcpy(&code, scalar, static_cast<std::size_t>(bits_of(type) / 8));
  return decode(type, code);
}

struct Operand {
  Operand(lt::Address its_address, Handle handle, int operation = HIPBLAS_OP_N)
      : address(its_address),
        matrix(machine().get<MatrixDescription>(handle)),
        stride(matrix.get(HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, Index{0})),
        transposed(operation == HIPBLAS_OP_T) {
    expect(transposed || operation == HIPBLAS_OP_N, "no such operation");
  }

  [[nodiscard]] std::pair<Index, Index> sizes() const {
    return transposed ? std::pair{matrix.cols, matrix.rows} : std::pair{matrix.rows, matrix.cols};
  }
  [[nodiscard]] Index index(int batch, Index row, Index col) const {
    return batch * stride + (transposed ? row * matrix.ld + col : col * matrix.ld + row);
  }
  [[nodiscard]] double at(int batch, Index row, Index col) const {
    return read(matrix.type, address, index(batch, row, col));
  }

  lt::Address address;
  MatrixDescription matrix;
  Index stride;
  bool transposed;
};

/// Of the rows of op(A), or the columns of op(B).
struct Scales {
  lt::Address address = 0;
  int mode = 0;

  [[nodiscard]] double at(Index line, Index i, Index k) const {
    if (address == 0) return 1;
    if (mode == lt::MATMUL_MATRIX_SCALE_VEC32_UE8M0)
      return read(Element::ue8m0, address, line * ((k + 31) / 32) + i / 32);
    expect(
        mode == lt::MATMUL_MATRIX_SCALE_SCALAR_32F || mode == lt::MATMUL_MATRIX_SCALE_OUTER_VEC_32F,
        "hipBLASLt has no such scales");
    return read(Element::f32, address, mode == lt::MATMUL_MATRIX_SCALE_SCALAR_32F ? 0 : line);
  }
};

struct Product {
  Operand a, b, c, d;
  double alpha = 0, beta = 0;
  std::uint32_t epilogue = 0;
  lt::Address bias = 0;
  Element bias_type{};
  Scales of_a, of_b;

  [[nodiscard]] double element(int batch, Index row, Index col) const {
    const Index k = a.sizes().second;
    double x = 0;
    for (Index i = 0; i < k; ++i)
      x += a.at(batch, row, i) * of_a.at(row, i, k) * b.at(batch, i, col) * of_b.at(col, i, k);
    x = alpha * x + (beta == 0 ? 0 : beta * c.at(batch, row, col));
    if ((epilogue & lt::EPILOGUE_BIAS) != 0) x += read(bias_type, bias, row);
    if ((epilogue & lt::EPILOGUE_RELU) != 0) return std::fmax(x, 0);
    if ((epilogue & lt::EPILOGUE_GELU) == 0) return x;
    return x / 2 * (1 + std::tanh(0.7978846 * (x + 0.044715 * x * x * x)));
  }

  void operator()() const {
    const auto [m, n] = d.sizes();
    const auto bytes = static_cast<std::size_t>(bits_of(d.matrix.type) / 8);
    for (int batch = 0; batch < d.matrix.get(HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 1); ++batch) {
      for (Index i = 0; i < m * n; ++i) {
        const std::uint64_t code = encode(d.matrix.type, element(batch, i % m, i / m));
        const auto index = static_cast<std::size_t>(d.index(batch, i % m, i / m));
        std::memcpy(machine().bytes_at(d.address + index * bytes, bytes).data(), &code, bytes);
      }
    }
  }
};

/// The compute type that goes with these inputs, and the type of alpha and beta.
std::pair<int, Element> arithmetic_for(Element input) {
  if (input == Element::f64) return {HIPBLAS_COMPUTE_64F, input};
  if (input == Element::s8) return {HIPBLAS_COMPUTE_32I, Element::s32};
  return {HIPBLAS_COMPUTE_32F, Element::f32};
}

}  // namespace

// NOLINTBEGIN(*-identifier-naming,*-use-internal-linkage)
extern "C" {

int hipblasLtCreate(Handle* library) {
  return machine().call(__func__, [&] { *library = machine().create(Library{}); });
}
int hipblasLtDestroy(Handle library) {
  return machine().call(__func__, [&] { machine().destroy<Library>(library); });
}

int hipblasLtMatrixLayoutCreate(Handle* matrix, int type, Index rows, Index cols, Index ld) {
  return machine().call(__func__, [&] {
    expect(ld >= rows, "columns overlap");
    *matrix = machine().create(MatrixDescription{{}, element_of(type), rows, cols, ld});
  });
}
int hipblasLtMatrixLayoutSetAttribute(Handle matrix, int key, const void* bytes, std::size_t size) {
  return machine().call(__func__,
                        [&] { machine().get<MatrixDescription>(matrix).set(key, bytes, size); });
}
int hipblasLtMatrixLayoutDestroy(Handle matrix) {
  return machine().call(__func__, [&] { machine().destroy<MatrixDescription>(matrix); });
}

int hipblasLtMatmulDescCreate(Handle* product, int compute, int scale) {
  return machine().call(__func__, [&] {
    *product = machine().create(ProductDescription{{}, compute, element_of(scale)});
  });
}
int hipblasLtMatmulDescSetAttribute(Handle product, int key, const void* bytes, std::size_t size) {
  return machine().call(__func__, [&] {
    const bool is_mode = key == lt::MATMUL_DESC_A_SCALE_MODE || key == lt::MATMUL_DESC_B_SCALE_MODE;
    expect(is_mode ? !environment_variable("MOCK_HIP_VERSION").starts_with('6')
                   : key <= HIPBLASLT_MATMUL_DESC_B_SCALE_POINTER,
           formatted("a product has no attribute {}", key));
    machine().get<ProductDescription>(product).set(key, bytes, size);
  });
}
int hipblasLtMatmulDescDestroy(Handle product) {
  return machine().call(__func__, [&] { machine().destroy<ProductDescription>(product); });
}

int hipblasLtMatmulPreferenceCreate(Handle* preference) {
  return machine().call(__func__, [&] { *preference = machine().create(Preference{}); });
}
int hipblasLtMatmulPreferenceSetAttribute(Handle preference, int key, const void* bytes,
                                          std::size_t size) {
  return machine().call(__func__, [&] {
    expect(key == lt::MATMUL_PREF_MAX_WORKSPACE_BYTES, "no such preference");
    machine().get<Preference>(preference).set(key, bytes, size);
  });
}
int hipblasLtMatmulPreferenceDestroy(Handle preference) {
  return machine().call(__func__, [&] { machine().destroy<Preference>(preference); });
}

int hipblasLtMatmulAlgoGetHeuristic(Handle library, Handle product, Handle a, Handle /*b*/,
                                    Handle c, Handle d, Handle preference, int most,
                                    Heuristic* results, int* count) {
  return machine().call(__func__, [&] {
    machine().get<Library>(library);
    const auto type_of = [](Handle each) { return machine().get<MatrixDescription>(each).type; };
    const auto& how = machine().get<ProductDescription>(product);
    const bool is_tf32 = how.compute == HIPBLAS_COMPUTE_32F_FAST_TF32 && type_of(a) == Element::f32;
    if (std::pair{is_tf32 ? HIPBLAS_COMPUTE_32F : how.compute, how.scale} !=
            arithmetic_for(type_of(a)) ||
        type_of(c) != type_of(d))
      throw Failure{not_supported};
    const auto workspace = machine()
                               .get<Preference>(preference)
                               .get(lt::MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{0});
    *count = std::min(most, static_cast<int>(algorithm_microseconds.size()));
    for (int i = 0; i < *count; ++i)
      results[i] = {{static_cast<std::uint64_t>(i), 42, workspace}, {workspace}};
  });
}

int hipblasLtMatmul(Handle library, Handle description, const void* alpha, lt::Address a,
                    Handle a_layout, lt::Address b, Handle b_layout, const void* beta,
                    lt::Address c, Handle c_layout, lt::Address d, Handle d_layout,
                    const Algorithm* algorithm, lt::Address workspace, std::size_t workspace_bytes,
                    Handle stream) {
  return machine().call(__func__, [&] {
    machine().get<Library>(library);
    const auto& how = machine().get<ProductDescription>(description);
    const auto scales = [&](int pointer, int mode) {
      return Scales{how.get(pointer, lt::Address{0}), how.get(mode, 0)};
    };
    const int bias_type = how.get(HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, -1);
    const Operand result(d, d_layout);
    const Product product{
        {a, a_layout, how.get(HIPBLASLT_MATMUL_DESC_TRANSA, HIPBLAS_OP_N)},
        {b, b_layout, how.get(HIPBLASLT_MATMUL_DESC_TRANSB, HIPBLAS_OP_N)},
        {c, c_layout},
        result,
        read_on_host(how.scale, alpha),
        read_on_host(how.scale, beta),
        how.get(HIPBLASLT_MATMUL_DESC_EPILOGUE, lt::EPILOGUE_DEFAULT),
        how.get(HIPBLASLT_MATMUL_DESC_BIAS_POINTER, lt::Address{0}),
        bias_type < 0 ? result.matrix.type : element_of(bias_type),
        scales(HIPBLASLT_MATMUL_DESC_A_SCALE_POINTER, lt::MATMUL_DESC_A_SCALE_MODE),
        scales(HIPBLASLT_MATMUL_DESC_B_SCALE_POINTER, lt::MATMUL_DESC_B_SCALE_MODE)};
    const auto [m, k] = product.a.sizes();
    expect(product.b.sizes().first == k && result.sizes() == std::pair{m, product.b.sizes().second},
           "the matrices' sizes disagree");
    const auto [number, mark, wanted_bytes] = *algorithm;
    expect(mark == 42 && machine().bytes_at(workspace, workspace_bytes).size() >= wanted_bytes,
           "the algorithm is not one that was found, or lacks its workspace");
    machine().enqueue(stream, {algorithm_microseconds.at(number), product});
  });
}
}
// NOLINTEND(*-identifier-naming,*-use-internal-linkage)

}  // namespace mmagen::mock
