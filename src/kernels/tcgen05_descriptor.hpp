// tcgen05.mma's instruction descriptor.
#pragma once

#include "catalog/form.hpp"
#include "ir/value.hpp"

namespace mmagen::kernels {

/// A scaled product reads its scales from these bytes of their columns on.
ir::Value instruction_descriptor_of(const Form& form, const ir::Value& byte_a = {},
                                    const ir::Value& byte_b = {});

}  // namespace mmagen::kernels
