#pragma once

#include "api/gemm_spec.hpp"
#include "api/open_gemm.hpp"
#include "sim/simulator.hpp"

namespace mmagen::api {

/// Copies the caller's memory into the simulator, and back what a function may write.
class SimulatedGemm : public OpenGemm {
 public:
  explicit SimulatedGemm(const GemmSpec& spec)
      : OpenGemm(spec.module_for_first_target()), simulator_(module()) {}

 private:
  std::size_t run(const ir::Function& function, const Call& call) override;
  DeviceAddress workspace(std::size_t bytes) override;

  sim::Simulator simulator_;
  std::optional<Buffer> workspace_;
  std::size_t workspace_bytes_ = 0;
};

}  // namespace mmagen::api
