// The validity table. A group is a list of rows, each a cross product of forms, less the forms that
// its rules forbid.
#pragma once

#include <string_view>
#include <vector>

#include "catalog/instruction.hpp"

namespace mmagen {

struct Rule {
  std::string_view code;
  Field field;
  std::string_view sentence;
  bool (*allows)(const Form&);
};

struct Row {
  Choices choices;
  TargetSet targets;
  Version min_ptx;
};

struct Group {
  std::string name;
  /// For the fields that a row leaves empty. One that is empty here too has `plain_form`'s value.
  Choices common;
  std::vector<Row> rows;
  std::vector<Rule> rules;
  /// Fields that operands or descriptors choose, not the mnemonic. A listing has one value of each.
  std::vector<Field> variations;
  /// Fills in the spellings and operands of an instruction that has its form, target and min_ptx.
  void (*describe)(Instruction&) = nullptr;
};

/// `first`, `first + step` and so on, up to `last`.
std::vector<int> range(int first, int last, int step = 1);

/// The roundings of an f64 product, the default first.
inline std::vector<Rounding> f64_roundings() {
  return {Rounding::none, Rounding::rn, Rounding::rz, Rounding::rm, Rounding::rp};
}

// Rules that several groups share.
extern const Rule satfinite_needs_integers;
extern const Rule wide_floats_need_same_types;
extern const Rule bf16_needs_f32;
extern const Rule accumulates_in_place;
extern const Rule bits_need_an_operation;
extern const Rule only_16_bit_types_transpose;

// One file defines each of these.
std::vector<Group> mma_sync_groups();
std::vector<Group> nvidia_wmma_groups();
std::vector<Group> wgmma_groups();
std::vector<Group> mfma_groups();
std::vector<Group> amd_wmma_groups();

}  // namespace mmagen
