#include "ir/ops/numbers.hpp"

#include "catalog/features.hpp"
#include "ir/meaning.hpp"
#include "support/error.hpp"

namespace mmagen::ir::ops {
namespace {

using enum Scalar;
using Lane = Vector::Lane;

/// A function of C's library, which LLVM has as `intrinsic`.
Value library_function(Meaning meaning, Vendor vendor, std::string_view name, std::string intrinsic,
                       const std::vector<Value>& arguments) {
  const Scalar type = arguments.front().type().scalar;
  const Vector lane{type == f32 ? Lane::f32 : Lane::f64};
  Intrinsic lowered{.name = std::move(intrinsic), .result = lane};
  std::vector<Variable> parameters;
  for (const char letter : std::string_view("abc", arguments.size())) {
    parameters.push_back({std::string(1, letter), type});
    lowered.arguments.push_back({parameters.back().name, lane});
  }
  const std::string source = formatted(
      "{}{}{}({})", vendor == Vendor::amd ? "__builtin_" : "", name, type == f32 ? "f" : "",
      join(texts(parameters, [](const Variable& each) { return "$" + each.name; }), ", "));
  return call(operation(std::string(name), "", type, parameters,
                        {.meaning = meaning, .intrinsic = lowered, .source = source}),
              arguments);
}

Value approximation(Meaning meaning, Vendor vendor, std::string_view ptx, std::string_view amd,
                    const Value& x) {
  Operation definition{.meaning = meaning};
  if (vendor == Vendor::nvidia) {
    definition.assembly = {formatted("{}.approx.ftz.f32 $result, $x;", ptx)};
  } else {
    const Vector lane{Lane::f32};
    definition.intrinsic = {formatted("llvm.amdgcn.{}", amd), "", {{"x", lane}}, lane};
    definition.source = meaning == Meaning::exp2 ? "mmagen::amd_exp2($x)"
                                                 : formatted("__builtin_amdgcn_{}f($x)", amd);
  }
  return call(operation(formatted("fast_{}", amd), "", f32, {{"x", f32}}, definition), {x});
}

/// bf16 and tf32 are an f32 with a shorter fraction.
Value round_in_integers(Element type, const Value& value) {
  const int dropped = type == Element::bf16 ? 16 : 13;
  Builder b({.name = formatted("round_to_{}", type), .result = storage_for(type)});
  const Value number = b.parameter("value", f32);
  const Value bits = b.let("bits", bit_cast(u32, number));
  const Value under_half = hexadecimal(u32, (1U << (dropped - 1)) - 1);
  const Value rounded = b.let(
      "rounded", select(binary(BinaryOp::equal, number, number),
                        bits + under_half + ((bits >> dropped) & 1), hexadecimal(u32, 0x7fffffff)));
  b.give(type == Element::bf16 ? cast(u16, rounded >> dropped) : rounded >> dropped << dropped);
  return call(b.finish(), {value});
}

/// As AMD's conversions name it.
std::string_view amd_name(Element type) {
  return type == Element::e4m3 || type == Element::e4m3fnuz ? "fp8" : "bf8";
}

Value widen_fp8(Vendor vendor, Element type, const Value& bits) {
  Operation definition{.meaning = Meaning::widen, .element = type};
  if (vendor == Vendor::amd) {
    definition.intrinsic = {
        formatted("llvm.amdgcn.cvt.f32.{}", amd_name(type)), "", {{"bits"}, {}}};
    definition.source = formatted("__builtin_amdgcn_cvt_f32_{}($bits, 0)", amd_name(type));
  } else {
    definition.assembly = {"{",
                           ".reg .b32 pair;",
                           ".reg .b16 low, high;",
                           formatted("cvt.rn.f16x2.{}x2 pair, $bits;", type),
                           "mov.b32 {low, high}, pair;",
                           "cvt.f32.f16 $result, low;",
                           "}"};
  }
  return call(operation(formatted("widen_{}", type), "", f32, {{"bits", u16}}, definition),
              {cast(u16, bits & 255)});
}

Value pack_fp8(Vendor vendor, Element type, const Value& low, const Value& high) {
  const std::vector<Variable> parameters{{"low", f32}, {"high", f32}};
  const std::string name = formatted("pack_{}", type);
  Operation definition{.meaning = Meaning::pack_pair, .element = type};
  if (vendor == Vendor::nvidia) {
    definition.assembly = {formatted("cvt.rn.satfinite.{}x2.f32 $result, $high, $low;", type)};
    return cast(u32, call(operation(name, "", u16, parameters, definition), {low, high}));
  }
  definition.intrinsic = {
      formatted("llvm.amdgcn.cvt.pk.{}.f32", amd_name(type)), "", {{"low"}, {"high"}, {}, {}}};
  definition.source =
      formatted("uint32_t(__builtin_amdgcn_cvt_pk_{}_f32($low, $high, 0, false))", amd_name(type));
  // AMD's conversion does not saturate.
  Builder b({.name = formatted("within_{}", type), .result = f32});
  const Value x = b.parameter("x", f32);
  const Value limit = real(f32, largest(type));
  b.when(x > limit, [&] { b.give(limit); });
  b.give(select(x < limit * -1, limit * -1, x));
  const FunctionRef clamp = b.finish();
  return call(operation(name, "", u32, parameters, definition),
              {call(clamp, {low}), call(clamp, {high})});
}

Value through_empty_asm(std::string name, std::string summary, Effects effects, Vendor vendor,
                        const Value& value) {
  const char in_ptx = bits_of(value.type().scalar) == 64 ? 'l' : 'r';
  const char constraint = vendor == Vendor::amd ? 'v' : in_ptx;
  return call(
      operation(std::move(name), std::move(summary), value.type(), {{"value", value.type()}},
                {.meaning = Meaning::opaque,
                 .effects = effects,
                 .statements = {formatted(R"(asm{}("" : "+{}"(value));)",
                                          effects == Effects::none ? "" : " volatile", constraint),
                                "return value;"},
                 .number = constraint}),
      {value});
}

}  // namespace

Value opaque(Vendor vendor, const Value& value) {
  return through_empty_asm("opaque",
                           "Hides how a base was computed, so that the compiler keeps one register "
                           "for it and not one for each offset from it.",
                           Effects::none, vendor, value);
}

Value pinned(Vendor vendor, const Value& value) {
  return through_empty_asm(
      "pinned", "Keeps what a rare path computes from this out of the main loop's registers.",
      Effects::warp_wide, vendor, value);
}

Value bit_cast(Scalar type, const Value& value) {
  const Scalar from = value.type().scalar;
  ensure(bits_of(from) == bits_of(type), "{} and {} differ in size", from, type);
  if (is_real(from) == is_real(type)) return cast(type, value);
  return call(operation(formatted("as_{}", short_name(type)), "", type, {{"value", from}},
                        {.meaning = Meaning::bit_cast,
                         .source = formatted("mmagen::bits_as<{}>($value)", type)}),
              {value});
}

Value permute_bytes(Vendor vendor, const Value& low, const Value& high, std::array<int, 4> picks) {
  const auto selector = [&](int width) {
    return picks[0] | picks[1] << width | picks[2] << (2 * width) | picks[3] << (3 * width);
  };
  Operation definition{.meaning = Meaning::permute_bytes, .number = selector(4)};
  if (vendor == Vendor::nvidia) {
    definition.intrinsic = {"llvm.nvvm.prmt", "", {{"low"}, {"high"}, {.constant = selector(4)}}};
    definition.source = formatted("__byte_perm($low, $high, {:#06x})", selector(4));
  } else {
    definition.intrinsic = {"llvm.amdgcn.perm", "", {{"high"}, {"low"}, {.constant = selector(8)}}};
    definition.source = formatted("__builtin_amdgcn_perm($high, $low, {:#010x})", selector(8));
  }
  return call(operation(formatted("permute_{:04x}", selector(4)), "", u32,
                        {{"low", u32}, {"high", u32}}, definition),
              {low, high});
}

Value fma(Vendor vendor, const Value& a, const Value& b, const Value& c) {
  return library_function(Meaning::fma, vendor, "fma", "llvm.fma", {a, b, c});
}

Value maximum(Vendor vendor, const Value& a, const Value& b) {
  return library_function(Meaning::maximum, vendor, "fmax", "llvm.maxnum", {a, b});
}

Value minimum(Vendor vendor, const Value& a, const Value& b) {
  return library_function(Meaning::minimum, vendor, "fmin", "llvm.minnum", {a, b});
}

Value exp2(Vendor vendor, const Value& x) {
  return approximation(Meaning::exp2, vendor, "ex2", "exp2", x);
}

Value reciprocal(Vendor vendor, const Value& x) {
  return approximation(Meaning::reciprocal, vendor, "rcp", "rcp", x);
}

Value reciprocal_root(Vendor vendor, const Value& x) {
  return approximation(Meaning::reciprocal_root, vendor, "rsqrt", "rsq", x);
}

Value round_to(const Target& target, Element type, const Value& value) {
  const bool amd = target.vendor() == Vendor::amd;
  if (type == Element::tf32 && !supports(target, Feature::tf32_rounding))
    return round_in_integers(type, value);
  if (type == Element::bf16 && !amd && !supports(target, Feature::bf16_conversion))
    return round_in_integers(type, value);
  Operation definition{.meaning = Meaning::round_to, .element = type};
  if (amd) {
    definition.statements = {type == Element::f16
                                 ? "return mmagen::bits_as<uint16_t>(_Float16(value));"
                                 : "return mmagen::amd_bf16(value);"};
  } else {
    definition.assembly = {formatted("cvt.rn.{}.f32 $result, $value;", type)};
  }
  return call(operation(formatted("round_to_{}", type), "", storage_for(type), {{"value", f32}},
                        definition),
              {value});
}

Value widen(const Target& target, Element type, const Value& bits) {
  if (bits_of(type) == 8) return widen_fp8(target.vendor(), type, bits);
  if (type == Element::tf32) return bit_cast(f32, bits & hexadecimal(u32, 0xffffe000));
  if (type == Element::bf16) return bit_cast(f32, cast(u32, bits) << 16);
  Operation definition{.meaning = Meaning::widen, .element = type};
  if (target.vendor() == Vendor::amd) {
    definition.statements = {"return float(mmagen::bits_as<_Float16>(bits));"};
  } else {
    definition.assembly = {"cvt.f32.f16 $result, $bits;"};
  }
  return call(operation("widen_f16", "", f32, {{"bits", u16}}, definition), {cast(u16, bits)});
}

Value pack_pair(const Target& target, Element type, const Value& low, const Value& high) {
  if (bits_of(type) == 8) return pack_fp8(target.vendor(), type, low, high);
  const std::string name = formatted("pack_{}", type);
  if (supports(target, Feature::bf16_conversion)) {
    return call(operation(name, "", u32, {{"low", f32}, {"high", f32}},
                          {.meaning = Meaning::pack_pair,
                           .assembly = {formatted("cvt.rn.{}x2.f32 $result, $high, $low;", type)},
                           .element = type}),
                {low, high});
  }
  Builder b({.name = name, .result = u32});
  const Value first = cast(u32, round_to(target, type, b.parameter("low", f32)));
  const Value second = cast(u32, round_to(target, type, b.parameter("high", f32)));
  b.give(first | (second << 16));
  return call(b.finish(), {low, high});
}

}  // namespace mmagen::ir::ops
