#include "catalog/features.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace mmagen {
namespace {

struct Availability {
  TargetSet targets;
  Version min_ptx;
};

// From the PTX ISA's notes on each instruction.
Availability availability_of(Feature feature) {
  switch (feature) {
    case Feature::ldmatrix: return {since(75), {6, 5}};
    case Feature::movmatrix: return {since(75), {7, 8}};
    case Feature::cp_async:
    case Feature::bf16_conversion: return {since(80), {7, 0}};
    case Feature::stmatrix:
    case Feature::bf16_arithmetic:
    case Feature::tf32_rounding: return {since(90), {7, 8}};
    case Feature::tma: return {since(90), {8, 0}};
    case Feature::wgmma: return {specific({90}, Reach::exact), {8, 0}};
    case Feature::tcgen05: return {specific({100, 103, 110}, Reach::family), {8, 6}};
  }
  fail(Exit::bug, "no such feature");
}

}  // namespace

bool supports(const Target& target, Feature feature) {
  return availability_of(feature).targets(target);
}

const Target* variant_with(const Target& target, Feature feature) {
  if (supports(target, feature)) return &target;
  const auto found = std::ranges::find_if(all_targets(), [&](const Target* other) {
    return are_for_one_gpu(target, *other) && supports(*other, feature);
  });
  return found == all_targets().end() ? nullptr : *found;
}

Version min_ptx_of(Feature feature) { return availability_of(feature).min_ptx; }

bool are_for_one_gpu(const Target& first, const Target& second) {
  return first.vendor() == Vendor::nvidia && first.sm == second.sm;
}

}  // namespace mmagen
