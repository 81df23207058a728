// `measured` rows agree with an H100 under `mmagen compare`. `published` rows take their facts from
// MMA-Sim (Xie, Wang, Yang and Yang, arXiv 2511.10909) or, for integers, the vendors' manuals.
#include "catalog/arithmetic.hpp"

#include <cmath>

#include "support/arithmetic.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

using enum Element;
using enum Evidence;
using enum Generation;
using enum Summation;

bool any(const Form& /*form*/) { return true; }
bool integers(const Form& f) { return f.d == s32; }
bool full_floats(const Form& f) { return f.a == f64 || f.a == f32; }
bool tf32_inputs(const Form& f) { return f.a == tf32; }
bool tf32_wmma(const Form& f) { return f.a == tf32 && f.family == Family::wmma; }
bool halves(const Form& f) { return f.a == f16 || f.a == bf16; }
bool volta_shape(const Form& f) { return f.a == f16 && f.k == 4; }
bool volta_into_f16(const Form& f) { return volta_shape(f) && f.d == f16; }
bool warp_level(const Form& f) { return f.family == Family::mma; }
bool packed_fp4(const Form& f) { return f.kind == Kind::mxf4 || f.kind == Kind::mxf4nvf4; }
bool two_bf16_a_lane(const Form& f) { return f.a == bf16 && f.m * f.k * f.blocks == 2 * f.wave; }

/// `underflow_exponents` is Hopper's; none is published for the others.
constexpr Arithmetic nvidia(int terms, int fraction_bits) {
  return {.summation = aligned,
          .terms = terms,
          .fraction_bits = fraction_bits,
          .result_bits = std::min(fraction_bits, 23),
          .truncates = true,
          .underflow_exponents = 7};
}

constexpr Arithmetic nvidia_fp4() {
  Arithmetic arithmetic = nvidia(0, 35);
  arithmetic.exact_terms = 16;
  return arithmetic;
}

/// What ptxas expands an FP8 mma.sync into where the hardware has none.
constexpr Arithmetic two_f16_products() {
  Arithmetic arithmetic = nvidia(0, 25);
  arithmetic.splits_into_f16 = true;
  arithmetic.adds_c_last = true;
  return arithmetic;
}

// And what it expands Volta's m8n8k4 into.
constexpr Arithmetic scalar_chain{.summation = chain, .adds_c_last = true};
constexpr Arithmetic scalar_pairs{.summation = pairwise, .terms = 2};

constexpr Arithmetic cdna(int terms, bool splits_by_parity = false) {
  return {.summation = two_stage,
          .terms = terms,
          .fraction_bits = 24,
          .total_bits = 31,
          .splits_by_parity = splits_by_parity};
}

using Generations = std::vector<Generation>;

struct ArithmeticRow {
  Generations generations;
  bool (*applies)(const Form&);
  Arithmetic arithmetic;
  Evidence evidence;
  int last_sm = 999;
};

// The first row that applies counts, so `any` is left with the floats of 8 bits or fewer.
std::vector<ArithmeticRow> arithmetic_rows() {
  const Generations all_gpus{volta, turing, ampere, ada,   hopper, blackwell, cdna1,
                             cdna2, cdna3,  cdna4,  rdna3, rdna4,  gfx125};
  const Generations up_to_cdna3{volta, turing, ampere, ada, hopper, blackwell, cdna1, cdna2, cdna3};
  const Generations newer_amd{cdna4, rdna3, rdna4, gfx125};
  const Generations since_ampere{ampere, ada, hopper, blackwell};
  const Generations turing_to_ada{turing, ampere, ada};
  const Generations amd_wmma{rdna3, rdna4, gfx125};
  // clang-format off
  return {
  {{hopper},      integers,        {integer},            measured},
  {all_gpus,      integers,        {integer},            published},
  {{hopper},      full_floats,     {chain},              measured},
  {up_to_cdna3,   full_floats,     {chain},              published},
  {newer_amd,     full_floats,     {chain},              assumed},

  {{hopper},      volta_into_f16,  scalar_pairs,         measured},
  {{hopper},      volta_shape,     scalar_chain,         measured},
  {{hopper},      halves,          nvidia(16, 25),       measured},
  {{hopper},      tf32_wmma,       nvidia(4, 25),        measured},
  {{hopper},      tf32_inputs,     nvidia(8, 25),        measured},
  {{hopper},      warp_level,      two_f16_products(),   measured},
  {{hopper},      any,             nvidia(32, 13),       measured},

  {since_ampere,  volta_into_f16,  scalar_pairs,         assumed},
  {since_ampere,  volta_shape,     scalar_chain,         assumed},
  {{volta},       halves,          nvidia(4, 23),        published},
  {turing_to_ada, halves,          nvidia(8, 24),        published},
  {{ampere, ada}, tf32_inputs,     nvidia(4, 24),        published},
  {{ada},         any,             nvidia(16, 13),       published},
  {{blackwell},   halves,          nvidia(16, 25),       published},
  {{blackwell},   tf32_wmma,       nvidia(4, 25),        assumed},
  {{blackwell},   tf32_inputs,     nvidia(8, 25),        published},
  {{blackwell},   warp_level,      two_f16_products(),   assumed, 110},
  {{blackwell},   packed_fp4,      nvidia_fp4(),         published},
  {{blackwell},   any,             nvidia(32, 25),       published},

  {{cdna1},       two_bf16_a_lane, {.summation = pairwise, .terms = 2}, published},
  {{cdna1},       halves,          {.summation = pairwise, .terms = 4}, published},
  {{cdna2},       two_bf16_a_lane, {.summation = pairwise, .terms = 2, .flushes = true}, published},
  {{cdna2},       halves,          {.summation = pairwise, .terms = 4, .flushes = true}, published},
  {{cdna3},       tf32_inputs,     cdna(4),        published},
  {{cdna3},       halves,          cdna(8),        published},
  {{cdna3},       any,             cdna(16, true), published},
  {{cdna4},       halves,          cdna(8),        assumed},
  {{cdna4},       any,             cdna(16, true), assumed},
  {amd_wmma,      any,             {wide},         assumed},
  };
  // clang-format on
}

/// MMA-Sim covers none of these; they are taken to be like the nearest instruction that it does.
bool is_by_analogy(const Instruction& instruction) {
  const Form& f = instruction.form;
  if (integers(f)) return false;
  return is_sparse(f) || f.family == Family::wmma || !instruction.emulation.empty() ||
         bits_of(f.a) == 6 || bits_of(f.b) == 6 || f.k > 64;
}

/// The most that one step can lose, as a share of its terms' magnitudes.
double step_error(const Arithmetic& arithmetic, Element sum) {
  const double rounding = arithmetic.truncates && sum == f32
                              ? std::ldexp(1.0, -arithmetic.result_bits)
                              : unit_roundoff(sum);
  const double cut = std::ldexp(1.0, -arithmetic.fraction_bits);
  const int terms = arithmetic.terms;
  switch (arithmetic.summation) {
    case integer: return 0;
    case chain: return terms * 2 * rounding;  // Directed rounding loses a whole unit.
    case aligned: return (terms + 1) * cut + rounding;
    case pairwise: return (std::log2(terms) + 2) * rounding;
    case two_stage: return (terms + 4) * cut + rounding;
    // Nothing is known of the hardware, so this allows a truncating f32 addition for each term.
    case wide: return terms * 2 * unit_roundoff(f32) + rounding;
  }
  return 0;
}

}  // namespace

Arithmetic arithmetic_of(const Instruction& instruction) {
  const Form& form = instruction.form;
  static const std::vector<ArithmeticRow> table = arithmetic_rows();
  for (const ArithmeticRow& row : table) {
    if (!contains(row.generations, instruction.target->generation)) continue;
    if (instruction.target->sm > row.last_sm || !row.applies(form)) continue;
    Arithmetic arithmetic = row.arithmetic;
    if (arithmetic.terms == 0 || arithmetic.terms > stored_k(form))
      arithmetic.terms = stored_k(form);
    if (arithmetic.splits_into_f16) arithmetic.terms /= 2;
    arithmetic.evidence =
        row.evidence == published && is_by_analogy(instruction) ? assumed : row.evidence;
    return arithmetic;
  }
  fail(Exit::bug, "{} has no arithmetic on {}", instruction.mnemonic, *instruction.target);
}

Element sum_type(const Form& form, const Arithmetic& arithmetic) {
  if (is_one_of(arithmetic.summation, {chain, pairwise})) return usual_accumulator(form.a);
  return bits_of(form.c) > bits_of(form.d) ? form.c : form.d;
}

double accumulation_error(const Instruction& instruction) {
  const Form& form = instruction.form;
  const Arithmetic arithmetic = arithmetic_of(instruction);
  const int steps = ceil_div(stored_k(form), arithmetic.terms);
  const Element sum = sum_type(form, arithmetic);
  double error = steps * step_error(arithmetic, sum);
  if (arithmetic.adds_c_last) error += unit_roundoff(sum);
  if (form.d != sum) error += unit_roundoff(form.d);
  return std::expm1(error);  // Each rounding also acts on the errors before it.
}

}  // namespace mmagen
