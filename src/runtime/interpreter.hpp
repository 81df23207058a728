// Runs a launcher's IR, so that mmagen tests and times the same host code that it prints.
#pragma once

#include <map>
#include <string>

#include "runtime/device.hpp"

namespace mmagen {

/// The fields of NAME_args by name; one that is left out is 0.
using LauncherArguments = std::map<std::string, std::int64_t, std::less<>>;

/// Any entry point. A float travels as its bits.
std::int64_t run_host(const ir::Function& function, const LauncherArguments& fields,
                      const std::vector<std::int64_t>& arguments, Device& device);

ir::Status run_launcher(const ir::Launcher& launcher, const LauncherArguments& arguments,
                        Device& device);

/// Fails, with the status's explanation, unless an entry point has returned ok.
void require_ok(const ir::Module& module, std::int64_t returned);

}  // namespace mmagen
