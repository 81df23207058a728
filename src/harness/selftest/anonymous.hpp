#pragma once

#include <string>

namespace mmagen {

/// A message that is fit to publish: a CUDA tool's path becomes its name, any other path `<path>`,
/// and the user's name `<user>`.
std::string anonymous(std::string message);

}  // namespace mmagen
