// Which scales, zero points and checkpoint orders a gemm can have.
#pragma once

#include <functional>

#include "spec/spec.hpp"
#include "support/error.hpp"

namespace mmagen {

struct Flaw {
  Refusal why;  ///< Its code is `conflict` if no target could serve the spec.
  std::function<void(Spec&)> mend;
};

/// The first one, if any. Whether the target has an instruction for the types is not its concern.
std::optional<Flaw> quantisation_flaw(const Spec& spec, const Target& target);

}  // namespace mmagen
