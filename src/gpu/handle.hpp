// The objects of a vendor's libraries, and the prototypes of their functions.
#pragma once

#include <memory>

namespace mmagen {

using Handle = void*;
/// Destroys its object when the last owner goes.
using Owned = std::shared_ptr<void>;

/// A function that is looked up at run time, and whose arguments the compiler still checks.
template <class Prototype>
struct CFunction {
  const char* name;
};

}  // namespace mmagen
