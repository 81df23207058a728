#include "gpu/driver.hpp"

#include "gpu/cuda/cuda_driver.hpp"
#include "gpu/hip/hip_driver.hpp"
#include "support/error.hpp"

namespace mmagen {
namespace {

Vendor vendor_of_machine() {
  std::vector<Vendor> with_a_gpu;
  std::vector<std::string> reasons;
  for (const Vendor vendor : all_values<Vendor>()) {
    try {
      if (open_driver(vendor)->target() != nullptr) return vendor;
      with_a_gpu.push_back(vendor);
    } catch (const Error& error) {
      reasons.emplace_back(error.what());
    }
  }
  // Whoever asks that GPU for its target is told what it is.
  if (!with_a_gpu.empty()) return with_a_gpu.front();
  fail(Exit::environment, "there is no GPU to use:\n  {}", join(reasons, "\n  "));
}

}  // namespace

std::unique_ptr<Driver> open_driver(Vendor vendor, int ordinal) {
  return vendor == Vendor::nvidia ? cuda::open(ordinal) : hip::open(ordinal);
}

Vendor vendor_for(const std::vector<const Target*>& targets) {
  std::vector<Vendor> vendors;
  for (const Target* target : targets) add_once(vendors, target->vendor());
  return vendors.size() == 1 ? vendors.front() : vendor_of_machine();
}

}  // namespace mmagen
