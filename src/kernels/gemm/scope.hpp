// How the parts of a GEMM kernel get their names, constants and arguments.
#pragma once

#include <map>

#include "ir/builder.hpp"
#include "support/text.hpp"

namespace mmagen::kernels {

/// What the launcher can pass to a kernel, by name, as the launcher computes it.
using Arguments = std::map<std::string, ir::Value, std::less<>>;

constexpr std::string_view transposed_note =
    " It computes the transpose of D, so its a and m are the launcher's b and n.";

/// What the functions of one kernel share.
class KernelParts {
 public:
  /// `prefix` keeps a second kernel's names apart from the first's.
  KernelParts(const Target& its_target, Arguments host, std::string prefix = "")
      : target(its_target), arguments(std::move(host)), prefix_(std::move(prefix)) {}

  [[nodiscard]] std::string name(std::string_view stem) const {
    return formatted("{}{}", prefix_, stem);
  }
  /// A copy of `function` under this kernel's prefix.
  [[nodiscard]] ir::FunctionRef own(const ir::FunctionRef& function) const;
  ir::Value constant(std::string_view stem, const ir::Value& value, std::string note = "");
  /// The launcher's values for those parameters of `kernel` that follow `own`.
  [[nodiscard]] std::vector<ir::Value> arguments_for(const ir::Function& kernel,
                                                     std::vector<ir::Value> own = {}) const;

  const Target& target;
  Arguments arguments;
  std::vector<ir::VariableRef> constants;  ///< In the order in which they read best.

 private:
  std::string prefix_;
};

void add_kernel(ir::Module& module, const KernelParts& parts, const ir::FunctionRef& kernel);

/// Builds a function that takes, after its own parameters, just those of the launcher's arguments
/// that it or its callees use. One that the spec fixes is a literal.
class Scope : public ir::Builder {
 public:
  Scope(const KernelParts& parts, ir::Function header);

  ir::Value operator[](std::string_view argument);
  /// For a callee that a Scope built.
  ir::Value call_with(const ir::FunctionRef& callee, std::vector<ir::Value> own);
  void run_with(const ir::FunctionRef& callee, std::vector<ir::Value> own);
  /// A parameter `batch` if the product has batches, else 0. `with_batch` passes it.
  ir::Value batch_parameter();
  [[nodiscard]] std::vector<ir::Value> with_batch(std::vector<ir::Value> own,
                                                  const ir::Value& batch) const;

  ir::FunctionRef finish();

  const Vendor vendor;

 private:
  std::vector<ir::Value> completed(const ir::Function& callee, std::vector<ir::Value> own);

  const KernelParts& parts_;
  Arguments taken_;
};

/// `count` adjacent elements of an array.
std::vector<ir::Value> elements_of(const ir::Value& array, const ir::Value& first, int count);

inline ir::Value smaller(const ir::Value& a, const ir::Value& b) { return ir::select(a < b, a, b); }
inline ir::Value clamped(const ir::Value& value, const ir::Value& most) {
  return ir::select(value < 0, 0, smaller(value, most));
}
/// Of a count of elements that fills whole bytes.
inline ir::Value bytes_of(const ir::Value& count, int bits) {
  return bits % 8 == 0 ? count * (bits / 8) : count * bits / 8;
}

}  // namespace mmagen::kernels
