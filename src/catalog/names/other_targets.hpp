// The targets that `all_targets` leaves out: AMD's generic ones, which repeat the rows of their
// GPUs, and GPUs without matrix instructions, for which a spec can only be a stub.
#pragma once

#include <optional>

#include "catalog/target.hpp"

namespace mmagen {

/// gfx11-generic and its kin. Their reach is a family, and `find_target` finds them.
const std::vector<const Target*>& generic_targets();
bool is_generic(const Target& target);
/// The GPUs of AMD's that load code for `target`: itself, unless it is generic.
std::vector<const Target*> amd_gpus_of(const Target& target);
/// Its name as a part of an identifier, and as clang's macros have it: gfx11_generic.
std::string identifier_of(const Target& target);

/// Null unless LLVM 22 builds for a GPU of this name, and it has no matrix instructions. Only the
/// name and the vendor of such a target mean anything.
const Target* find_target_without_instructions(std::string_view name);
bool has_instructions(const Target& target);
std::string why_no_instructions(const Target& target);
/// Refuses a target that has no matrix instructions.
void require_instructions(const std::vector<const Target*>& targets);

/// Why `name`, which looks like NVIDIA's sm_`sm`, is no target; empty if nothing is known of it.
std::string why_no_sm(const std::string& name, int sm);
/// The number that a GPU has today. CUDA 13 renamed sm_101 to sm_110.
int current_sm(int sm);
/// The number that older toolkits know the target by, if it has changed.
std::optional<int> former_sm_of(const Target& target);

/// The name of every target that a spec may name, the usual ones first.
std::vector<std::string> target_names(bool with_stubs);

}  // namespace mmagen
