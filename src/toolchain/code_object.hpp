// AMD's code objects, made without a linker on the machine.
#pragma once

#include <string>

namespace mmagen {

/// Links one relocatable object that needs no other. What a GPU loads of the result is, byte for
/// byte, what `ld.lld -shared` gives.
std::string link_hsaco(const std::string& object);

}  // namespace mmagen
