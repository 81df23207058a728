#pragma once

#include "harness/data/random.hpp"
#include "spec/spec.hpp"

namespace mmagen {

/// `spec` with a formula or a gated activation, and perhaps pairs, inputs and further outputs. The
/// formulas are defined on nearly all of `verify`'s data.
Spec with_drawn_formulas(Spec spec, Random& random);

/// `spec` with a quantised D.
Spec with_drawn_scale_d(Spec spec, Random& random);

}  // namespace mmagen
