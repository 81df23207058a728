// A spec's kernel on a user's matrices.
#pragma once

#include <map>

#include "harness/data/gemm_shape.hpp"
#include "harness/data/user_array.hpp"
#include "plan/resolve.hpp"
#include "runtime/device.hpp"

namespace mmagen {

using UserArrays = std::map<Role, UserArray>;

struct RunInputs {
  UserArrays arrays;
  bool is_simulated = false;
  // Of a gemm's epilogue.
  std::optional<UserArray> bias;
  std::optional<double> alpha;
  std::optional<double> beta;
  std::map<std::string, UserArray> named;  ///< The formulas' inputs.
  // Of a quantised gemm.
  std::optional<UserArray> zero_a;
  std::optional<UserArray> zero_b;
  std::optional<UserArray> offset_b;
  std::optional<UserArray> g_idx;
  UserArrays global_scales;  ///< By the matrix that they scale.
  // Of a grouped gemm.
  std::optional<UserArray> group_sizes;
  std::optional<UserArray> a_rows;
  std::optional<UserArray> d_rows;
  std::optional<std::int64_t> d_row_count;
};

/// An operand's axes as messages name them: "M x K".
std::string_view axes_of(Role role);

enum class Need : std::uint8_t { unused, optional, required };
Need need_for(const Resolution& resolution, Role role);

/// Inputs that have been checked and packed.
struct PreparedRun {
  GemmShape shape;
  /// Returns the D of each block.
  std::function<std::vector<Matrix>(const ir::Module&, Device&)> run;
  int batches = 1;
  bool has_batch_axis = false;  ///< Even for a batch of one.
  /// After `run`: a further output of a gemm's epilogue, or scale_d.
  std::function<std::vector<Matrix>(const std::string& name)> output;
};

/// The arrays meet `need_for`. Refuses those that do not fit the spec or the device, by their
/// shapes alone.
PreparedRun prepare_run(const Resolution& resolution, const RunInputs& inputs);
PreparedRun prepare_gemm(const Spec& spec, const RunInputs& inputs);

}  // namespace mmagen
