#include "spec/name.hpp"

#include "support/error.hpp"

namespace mmagen {
namespace {

constexpr std::string_view reserved =
    // C and C++.
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr "
    "constinit continue decltype default delete do double dynamic_cast else enum explicit export "
    "extern false float for friend goto if inline int long mutable namespace new noexcept not "
    "not_eq "
    "nullptr operator or or_eq private protected public register reinterpret_cast requires "
    "restrict "
    "return short signed sizeof static static_assert static_cast struct switch template this "
    "thread_local throw true try typedef typeid typename typeof union unsigned using virtual void "
    "volatile wchar_t while xor xor_eq "
    // What every CUDA or HIP file declares before ours.
    "exit abort index select random rand read write signal system remove div floor ceil rsqrt exp2 "
    "log2 j0 j1 jn y0 y1 yn "
    "main std mmagen NULL linux unix assert errno printf malloc free memcpy memset abs min max fma "
    "exp "
    "log pow sin cos tan tanh erf norm round sqrt time clock dim3 half threadIdx blockIdx blockDim "
    "gridDim warpSize";

/// As in f16g128_zero8, f32b128x128 or f32row.
std::string scaling_part(const Scaling& scaling) {
  const auto side = [](int size) { return size == Scaling::whole ? "all" : std::to_string(size); };
  std::string block = formatted("b{}x{}", side(scaling.rows), side(scaling.k));
  if (scaling.rows == 1) block = scaling.varies_along_k() ? formatted("g{}", scaling.k) : "row";
  if (scaling.rows == Scaling::whole && !scaling.varies_along_k()) block = "tensor";
  std::string part = formatted("{}{}", scaling.format, block);
  if (scaling.has_zero_array) part += "_zeros";
  if (scaling.zero_point != 0)
    part += replace_all(formatted("_zero{}", scaling.zero_point), "-", "m");
  if (scaling.layout != ScaleLayout::linear) part += "_swizzled";
  return scaling.has_global ? part + "_global" : part;
}

std::string quantisation_part(const GemmOptions& gemm) {
  std::string part;
  if (gemm.scale_a && gemm.scale_a == gemm.scale_b) {
    part = formatted("_{}", scaling_part(*gemm.scale_a));
  } else {
    if (gemm.scale_a) part += formatted("_a{}", scaling_part(*gemm.scale_a));
    if (gemm.scale_b) part += formatted("_w{}", scaling_part(*gemm.scale_b));
  }
  if (gemm.weights.order != WeightOrder::plain) part += formatted("_{}", gemm.weights.order);
  return gemm.weights.has_g_idx ? part + "_gidx" : part;
}

}  // namespace

std::string name_for(const Spec& spec) {
  if (!spec.instruction.empty()) return join(split(spec.instruction, ".:"), "_");
  return default_name(spec.op, spec.request) + quantisation_part(spec.gemm) +
         (spec.layout_d == Order::col ? "_dcol" : "");
}

void check_name(const std::string& name) {
  constexpr std::size_t longest = 200;
  if (name.size() > longest || !find_match(name, name_pattern)) {
    refuse("bad_name", "name",
           "\"{}\" is not an identifier: a letter, then up to {} letters, digits or underscores",
           excerpt(name), longest - 1);
  }
  static const std::vector<std::string> words = split(reserved, " ");
  if (contains(words, name) || find_match(name,
                                          "__|^MMAGEN_|^(u?int[0-9]+|size)_t$|^(u?(char|short|int|"
                                          "long)|float|double|half)[1-4]$")) {
    refuse("bad_name", "name", "{} is reserved in C, C++ or CUDA", name);
  }
}

std::vector<std::string> symbols_of(const Spec& spec) {
  std::vector<std::string> suffixes{"", "_kernel"};
  if (spec.op == Op::gemm)
    suffixes.insert(suffixes.end(),
                    {"_args", "_error", "_workspace_bytes", "_detail", "_pack", "_packed_bytes",
                     "_swizzle_scales", "_unswizzle_scales", "_swizzled_bytes", "_any_kernel",
                     "_pack_kernel", "_scales_kernel", "_sort_kernel", "_gather_kernel"});
  return texts(suffixes, [&](const std::string& suffix) { return spec.name + suffix; });
}

}  // namespace mmagen
