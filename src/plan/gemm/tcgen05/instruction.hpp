// Which gemms tcgen05 serves, and with which instruction.
#pragma once

#include <optional>

#include "catalog/instruction.hpp"
#include "plan/gemm.hpp"

namespace mmagen {

/// The gemm as a kernel sees it, with its scales in the instruction if one takes them.
Gemm oriented_for_tcgen05(const Gemm& original, const Target& target, bool transposed);

/// For such a gemm, 128 rows in each CTA, and inputs with K contiguous unless `in_their_orders`.
Request tcgen05_request(const Gemm& gemm, int cta_group, int n, bool in_their_orders);
/// Empty if the target has none.
std::optional<Instruction> tcgen05_instruction(const Target& target, const Request& request);

/// Whether TMA can load both inputs of an oriented gemm that has an instruction.
bool tma_feeds_tcgen05(const Gemm& gemm, const Target& target);

/// Whether the gemm gets tcgen05: if TMA can load its inputs, or no other instruction takes them.
bool tcgen05_serves(const Gemm& gemm, const Target& target);

}  // namespace mmagen
