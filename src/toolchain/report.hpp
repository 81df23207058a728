// What a compiler says about each kernel.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mmagen {

struct KernelReport {
  std::string kernel;
  int registers = 0;
  int shared_bytes = 0;
  int spill_bytes = 0;
  int stack_bytes = 0;
  std::string serialised;  ///< Why ptxas made each wgmma wait for the one before, if it did.

  [[nodiscard]] bool is_slow() const {
    return spill_bytes > 0 || stack_bytes > 0 || !serialised.empty();
  }
  bool operator==(const KernelReport&) const = default;
};
std::string to_text(const KernelReport& report);

/// From the log of `ptxas -v`.
std::vector<KernelReport> reports_from_ptxas(std::string_view log);
/// From the metadata at the end of AMD assembly.
std::vector<KernelReport> reports_from_amdgcn(std::string_view assembly);

}  // namespace mmagen
