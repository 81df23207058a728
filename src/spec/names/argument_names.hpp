// An epilogue's inputs and outputs give their names to fields in C and to keywords in Python.
#pragma once

#include <string>

namespace mmagen {

/// Refuses, for the key `field`, a name that is no identifier or that means something else already.
void check_argument_name(const std::string& name, const std::string& field);

}  // namespace mmagen
