// How each matrix instruction adds up its products. docs/arithmetic.md describes the models.
#pragma once

#include "catalog/instruction.hpp"

namespace mmagen {

/// How one step of a dot product adds its products to the accumulator.
enum class Summation : std::uint8_t {
  integer,    ///< Adds exactly, then wraps or, with satfinite, saturates.
  chain,      ///< A fused multiply-add of IEEE 754 for each product.
  aligned,    ///< Cuts every term, the sum too, a fixed number of bits below the largest exponent.
  pairwise,   ///< A tree of f32 additions over 2 or 4 products, and then the sum.
  two_stage,  ///< Aligns the products alone, then aligns their total with the sum, rounding down.
  wide,       ///< Adds in f64 and rounds once.
};

enum class Evidence : std::uint8_t { measured, published, assumed };
constexpr auto spellings(Evidence /*tag*/) { return names("measured", "published", "assumed"); }

/// A dot product is a chain of steps that starts from C and rounds after each one. Only a sparse
/// A's stored elements make terms.
struct Arithmetic {
  Summation summation{};
  int terms = 0;          ///< Products in a step; 0 for all of the instruction's.
  int fraction_bits = 0;  ///< Kept below the largest exponent when terms are aligned.
  int result_bits = 23;   ///< The fraction bits that an f32 accumulator keeps.
  /// Whether an f32 accumulator is truncated to `result_bits`. Narrower ones keep all their bits,
  /// and round to nearest.
  bool truncates = false;
  /// Terms are aligned to no exponent more than this far below that of the smallest normal sum.
  int underflow_exponents = 0;
  /// If not 0, so many products are added exactly, and aligned by their scales' exponents alone.
  int exact_terms = 0;
  int total_bits = 0;  ///< two_stage: the fraction bits that the products' total keeps.
  /// two_stage: even and odd products are summed apart first, and a far smaller sum is dropped.
  bool splits_by_parity = false;
  /// The inputs become f16, and K is dealt out to two steps, two products at a time.
  bool splits_into_f16 = false;
  bool adds_c_last = false;  ///< The chain starts from zero, and an IEEE addition brings in C.
  bool flushes = false;      ///< Subnormal inputs and results are zeros.
  Evidence evidence = Evidence::assumed;
};

/// Its `terms` is never 0.
Arithmetic arithmetic_of(const Instruction& instruction);

/// The type of the accumulator between steps: f32 or f64 for `chain` and `pairwise`, else the wider
/// of C and D.
Element sum_type(const Form& form, const Arithmetic& arithmetic);

/// Bounds |D - (A B + C)| for one instruction, as a share of |C| plus the products' magnitudes.
/// A subnormal factor counts as the smallest normal number; underflow and overflow of the sum, and
/// flushed inputs, are left out. It is 0 for integers.
double accumulation_error(const Instruction& instruction);

}  // namespace mmagen
