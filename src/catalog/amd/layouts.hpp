// The lane maps that AMD's instructions share. Those of B are given as if it were an A.
#pragma once

#include "catalog/instruction.hpp"

namespace mmagen::amd {

/// An m x k matrix with a row for each lane. K is dealt out to the groups of m lanes, `run`
/// consecutive elements at a time.
Layout dealt_along_k(int m, int k, int lanes, int run);

/// The longest run in CDNA and gfx125x: four registers, or one MX block of a type under a byte.
int longest_run(Element type);

/// How many sets of sparse indices fit in the index register. A selector picks one.
int index_sets(const Form& form);
/// Two bits for each slot of `indices`, in the set that the form's selector picks.
Operand metadata_operand(const Form& form, Layout indices);

}  // namespace mmagen::amd
