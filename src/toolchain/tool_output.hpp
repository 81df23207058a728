// ptxas and its kin exit with 0 when their disk is full, so what a tool wrote is read before it is
// believed. Each function says whether its input is a whole file of that kind.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "catalog/target.hpp"

namespace mmagen {

using KernelNames = std::vector<std::string>;

KernelNames kernels_in_ptx(std::string_view text);

bool is_whole_ptx(std::string_view text, const KernelNames& kernels);
bool is_whole_amdgcn(std::string_view text);
/// A cubin, or AMD's object.
bool is_whole_elf(std::string_view bytes, Vendor vendor, const KernelNames& kernels = {});
bool is_whole_fatbin(std::string_view bytes, std::size_t images);

}  // namespace mmagen
