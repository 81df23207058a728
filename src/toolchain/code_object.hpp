// AMD's code objects, made without a linker on the machine.
#pragma once

#include <string>

#include "catalog/target.hpp"

namespace mmagen {

/// 5 wherever it can hold the target's code, since 6 needs ROCm 6.3.
int code_object_version(const Target& target);

/// Links one relocatable object that needs no other. What a GPU loads of the result is, byte for
/// byte, what `ld.lld -shared` gives.
std::string link_hsaco(const std::string& object);

}  // namespace mmagen
