// From a GEMM's operands to calls of its entry points.
#pragma once

#include "harness/data/gemm_data.hpp"
#include "runtime/interpreter.hpp"
#include "support/error.hpp"

namespace mmagen {

/// Alpha or beta, as it travels to a launcher.
std::int64_t scalar_argument(Element arithmetic, double value);

/// Runs the launcher, and refuses with its explanation if it returns an error.
void launch_gemm(const ir::Module& module, const LauncherArguments& arguments, Device& device);

/// Likewise for a further entry point, with its own `parameters` but for the stream.
void call_entry_point(const ir::Module& module, std::string_view name,
                      const LauncherArguments& arguments, std::vector<std::int64_t> parameters,
                      Device& device);

bool has_packing(const ir::Module& module);
/// The input that packing takes, if any does.
inline Role packed_role(const Gemm& gemm) { return gemm.a.is_sparse() ? Role::a : Role::b; }
std::size_t packed_bytes(const ir::Module& module, const LauncherArguments& arguments,
                         Device& device);
/// Packing has found fault with the data. On mmagen's own, that is a wrong result.
struct Unpackable : Error {
  Unpackable()
      : Error(Exit::wrong_result,
              "packing cannot take the data: a weight or scale that is not finite or is too "
              "large, a wrong zero point or g_idx, or a group with too many non-zeros") {}
};
/// Runs the module's `pack` and waits for it. Throws Unpackable.
void pack_input(const ir::Module& module, const LauncherArguments& arguments, DeviceAddress packed,
                Device& device);

/// When to launch again, on what the first launch left in the workspace, and require the same bits.
enum class Repeat : std::uint8_t { never, if_workspace_is_used, always };

/// Computes `data`'s D, with the copies to and from the device and any packing. With a beta of 0, C
/// is null. Fails if anything around D changes.
void run_gemm(const ir::Module& module, const Gemm& gemm, GemmData& data, Device& device,
              Repeat repeat = Repeat::never);

/// Fails unless the module's converters, if it has any, turn these linear scales into
/// swizzled_128x4 and back.
void check_scale_converters(const ir::Module& module, const Matrix& scales, Device& device);

}  // namespace mmagen
