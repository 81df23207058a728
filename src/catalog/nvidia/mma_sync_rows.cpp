// Which mma.sync instructions exist. The rules mirror LLVM's NVVM_MMA_SUPPORTED and
// NVVM_MMA_SP_SUPPORTED, except where ptxas disagrees; docs/instructions.md lists the differences.
#include "catalog/group.hpp"
#include "catalog/nvidia/mma_sync.hpp"

namespace mmagen {
namespace {

using enum Element;

bool is_volta_shape(const Form& f) { return f.m == 8 && f.a == f16; }

constexpr Rule only_volta_has_layouts{
    "layout_needs_m8n8k4", Field::layout_a,
    "only m8n8k4 with f16 takes a layout other than a row A and a col B", [](const Form& f) {
      return is_volta_shape(f) || (f.layout_a == Order::row && f.layout_b == Order::col);
    }};

constexpr Rule volta_cannot_narrow{
    "d_narrower_than_c", Field::d, "m8n8k4 has no form with an f32 C and an f16 D",
    [](const Form& f) { return !is_volta_shape(f) || bits_of(f.d) >= bits_of(f.c); }};

constexpr Rule only_volta_mixes_c_and_d{
    "c_and_d_differ", Field::d, "C and D must have the same type, except in dense m8n8k4",
    [](const Form& f) { return is_volta_shape(f) || f.c == f.d; }};

constexpr Rule narrow_floats_need_a_kind{
    "needs_kind", Field::kind, "6-bit and 4-bit floats need a kind, such as f8f6f4",
    [](const Form& f) {
      return f.kind != Kind::none || is_integer(f.a) || std::min(bits_of(f.a), bits_of(f.b)) >= 8;
    }};

constexpr Rule kind_needs_ordered_metadata{
    "kind_needs_ordered_metadata", Field::metadata,
    "an instruction with a kind needs ordered metadata",
    [](const Form& f) { return f.kind == Kind::none || f.metadata != Metadata::standard; }};

/// The sets of values and targets that the rows share.
struct Sets {
  std::vector<Element> floats{f32, f16};
  std::vector<Element> fp8{e4m3, e5m2};
  std::vector<Element> narrow{e3m2, e2m3, e2m1};
  std::vector<Element> f8f6f4{e4m3, e5m2, e3m2, e2m3, e2m1};
  std::vector<Element> int8{s8, u8};
  std::vector<Element> int4{s4, u4};
  std::vector<Kind> kind_needed{Kind::f8f6f4, Kind::none};
  TargetSet sm_120f = specific({120, 121}, Reach::family);
  TargetSet sm_100f_up = specific({100, 103, 110, 120, 121}, Reach::family);
};

Choices common_choices() {
  return {.family = {Family::mma},
          .m = {16},
          .n = {8},
          .c = {f32},
          .d = {f32},
          .layout_a = {Order::row, Order::col},
          .layout_b = {Order::col, Order::row},
          .satfinite = {false, true}};
}

std::vector<Rule> rules() {
  return {satfinite_needs_integers,  only_volta_has_layouts,      wide_floats_need_same_types,
          volta_cannot_narrow,       only_volta_mixes_c_and_d,    bf16_needs_f32,
          narrow_floats_need_a_kind, kind_needs_ordered_metadata, bits_need_an_operation};
}

Choices integers(int m, const std::vector<int>& k, const std::vector<Element>& types) {
  return {.m = {m}, .k = k, .a = types, .b = types, .c = {s32}, .d = {s32}};
}

Choices bits(int m, const std::vector<int>& k, BitOp operation) {
  Choices choices = integers(m, k, {b1});
  choices.bit_op = {operation, BitOp::none};
  return choices;
}

Choices doubles(int m, const std::vector<int>& k) {
  return {.m = {m},
          .k = k,
          .a = {f64},
          .b = {f64},
          .c = {f64},
          .d = {f64},
          .rounding = f64_roundings()};
}

// clang-format off
Group dense(const Sets& s) {
  const std::vector<Kind> f8f6f4{Kind::f8f6f4};
  return {.name = "mma", .common = common_choices(), .rows = {
    {{.m = {8}, .k = {4}, .a = {f16}, .b = {f16}, .c = s.floats, .d = s.floats, .blocks = {4}}, since(70), {6, 4}},
    {{.k = {8}, .a = {f16}, .b = {f16, bf16}, .c = s.floats, .d = s.floats}, since(75), {6, 5}},
    {{.k = {8}, .a = {bf16}, .b = {bf16, f16}, .c = s.floats, .d = s.floats}, since(80), {7, 0}},
    {{.k = {16}, .a = {f16, bf16}, .b = {f16, bf16}, .c = s.floats, .d = s.floats}, since(80), {7, 0}},
    {{.k = {4, 8}, .a = {tf32}, .b = {tf32}}, since(80), {7, 0}},
    {doubles(8, {4}), since(80), {7, 0}},
    {doubles(16, {4, 8, 16}), since(90), {7, 8}},
    {integers(8, {16}, s.int8), since(75), {6, 5}},
    {integers(16, {16, 32}, s.int8), since(80), {7, 0}},
    {integers(8, {32}, s.int4), since(75), {6, 5}},
    {integers(16, {32, 64}, s.int4), since(80), {7, 0}},
    {bits(8, {128}, BitOp::bit_xor), since(75), {7, 0}},
    {bits(8, {128}, BitOp::bit_and), since(80), {7, 1}},
    {bits(16, {128, 256}, BitOp::bit_xor), since(80), {7, 0}},
    {bits(16, {128, 256}, BitOp::bit_and), since(80), {7, 1}},
    {{.k = {32}, .a = s.fp8, .b = s.fp8, .c = s.floats}, since(89), {8, 4}},
    {{.k = {32}, .a = s.fp8, .b = s.fp8, .c = s.floats, .d = {f16}}, since(89), {8, 7}},
    {{.k = {16}, .a = s.fp8, .b = s.fp8, .c = s.floats, .d = s.floats}, since(89), {8, 7}},
    {{.k = {32}, .a = s.fp8, .b = s.fp8, .c = s.floats, .kind = f8f6f4}, s.sm_100f_up, {8, 6}},
    {{.k = {32}, .a = s.fp8, .b = s.fp8, .c = s.floats, .d = {f16}, .kind = f8f6f4}, s.sm_100f_up, {8, 7}},
    {{.k = {16}, .a = s.fp8, .b = s.fp8, .c = s.floats, .d = s.floats, .kind = f8f6f4}, s.sm_100f_up, {8, 7}},
    {{.k = {32}, .a = s.fp8, .b = s.narrow, .c = s.floats, .d = s.floats, .kind = s.kind_needed}, s.sm_120f, {8, 7}},
    {{.k = {32}, .a = s.narrow, .b = s.f8f6f4, .c = s.floats, .d = s.floats, .kind = s.kind_needed}, s.sm_120f, {8, 7}},
  }, .rules = rules(), .describe = describe_mma_sync};
}

Choices sparse_integers(int k, const std::vector<Element>& types, int selectors) {
  Choices choices = integers(16, {k}, types);
  if (bits_of(types.front()) == 4) choices.sparsity = {Sparsity::four_of_eight};
  choices.selector = range(0, selectors - 1);
  return choices;
}

Group sparse(const Sets& s) {
  Choices common = common_choices();
  common.sparsity = {Sparsity::two_of_four};
  common.metadata = {Metadata::ordered, Metadata::standard};
  const std::vector<Kind> f8f6f4{Kind::f8f6f4};
  const std::vector<Sparsity> one_of_two{Sparsity::one_of_two};
  return {.name = "mma.sp", .common = common, .rows = {
    {{.k = {16}, .a = {f16, bf16}, .b = {f16, bf16}, .c = s.floats, .d = s.floats, .selector = range(0, 3)}, since(80), {7, 1}},
    {{.k = {32}, .a = {f16, bf16}, .b = {f16, bf16}, .c = s.floats, .d = s.floats, .selector = range(0, 1)}, since(80), {7, 1}},
    {{.k = {8}, .a = {tf32}, .b = {tf32}, .sparsity = one_of_two, .selector = range(0, 3)}, since(80), {7, 1}},
    {{.k = {16}, .a = {tf32}, .b = {tf32}, .sparsity = one_of_two, .selector = range(0, 1)}, since(80), {7, 1}},
    {sparse_integers(32, s.int8, 2), since(80), {7, 1}},
    {sparse_integers(64, s.int8, 1), since(80), {7, 1}},
    {sparse_integers(64, s.int4, 2), since(80), {7, 1}},
    {sparse_integers(128, s.int4, 1), since(80), {7, 1}},
    {{.k = {64}, .a = s.fp8, .b = s.fp8, .c = s.floats}, since(89), {8, 4}},
    {{.k = {64}, .a = s.fp8, .b = s.fp8, .c = s.floats, .d = {f16}, .metadata = {Metadata::ordered}}, s.sm_120f, {8, 7}},
    {{.k = {64}, .a = s.fp8, .b = s.fp8, .c = s.floats, .kind = f8f6f4}, s.sm_100f_up, {8, 6}},
    {{.k = {64}, .a = s.fp8, .b = s.fp8, .c = s.floats, .d = {f16}, .kind = f8f6f4}, s.sm_120f, {8, 7}},
    {{.k = {64}, .a = s.fp8, .b = s.narrow, .c = s.floats, .d = s.floats, .kind = s.kind_needed}, s.sm_120f, {8, 7}},
    {{.k = {64}, .a = s.narrow, .b = s.f8f6f4, .c = s.floats, .d = s.floats, .kind = s.kind_needed}, s.sm_120f, {8, 7}},
  }, .rules = rules(), .variations = {Field::selector}, .describe = describe_mma_sync};
}
// clang-format on

Group block_scaled(const Sets& s, bool sparse) {
  const auto row = [&](Kind kind, Scale scale, int block) {
    const bool packed = kind != Kind::mxf8f6f4;
    const std::vector<Element> types = packed ? std::vector{e2m1} : s.f8f6f4;
    Choices choices{.k = {(packed ? 64 : 32) * (sparse ? 2 : 1)},
                    .a = types,
                    .b = types,
                    .kind = {kind},
                    .scale_a = {scale},
                    .scale_b = {scale},
                    .scale_block = {sparse ? 2 * block : block}};
    if (sparse) {
      choices.sparsity = {packed ? Sparsity::four_of_eight : Sparsity::two_of_four};
      choices.metadata = {Metadata::ordered, Metadata::standard};
    }
    return Row{choices, sparse && packed ? specific({120, 121}, Reach::exact) : s.sm_120f,
               scale == Scale::ue8m0 && block == 16 ? Version{9, 1} : Version{8, 7}};
  };
  return {.name = sparse ? "mma.sp.block_scale" : "mma.block_scale",
          .common = common_choices(),
          .rows = {row(Kind::mxf8f6f4, Scale::ue8m0, 32), row(Kind::mxf4, Scale::ue8m0, 32),
                   row(Kind::mxf4nvf4, Scale::ue8m0, 32), row(Kind::mxf4nvf4, Scale::ue4m3, 16),
                   row(Kind::mxf4nvf4, Scale::ue8m0, 16)},
          .rules = rules(),
          .describe = describe_mma_sync};
}

}  // namespace

std::vector<Group> mma_sync_groups() {
  const Sets sets;
  return {dense(sets), sparse(sets), block_scaled(sets, false), block_scaled(sets, true)};
}

}  // namespace mmagen
