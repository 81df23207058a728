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

}  // namespace

std::string name_for(const Spec& spec) {
  if (!spec.instruction.empty()) return join(split(spec.instruction, ".:"), "_");
  return default_name(spec.op, spec.request) + (spec.layout_d == Order::col ? "_dcol" : "");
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
                     "_pack_kernel", "_scales_kernel"});
  return texts(suffixes, [&](const std::string& suffix) { return spec.name + suffix; });
}

}  // namespace mmagen
