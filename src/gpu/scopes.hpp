// Changes to a thread's state in the driver that end with a scope.
#pragma once

#include <tuple>

#include "gpu/driver.hpp"

namespace mmagen::cuda {

class InContext {
 public:
  explicit InContext(Handle context) { call("cuCtxPushCurrent_v2", context); }
  ~InContext() {
    Handle context = nullptr;
    std::ignore = driver().call("cuCtxPopCurrent_v2", &context);
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
};

/// Lets the thread load and allocate without ending a graph's capture.
class BesideCapture {
 public:
  BesideCapture() { call("cuThreadExchangeStreamCaptureMode", &mode_); }
  ~BesideCapture() { std::ignore = driver().call("cuThreadExchangeStreamCaptureMode", &mode_); }
  BesideCapture(const BesideCapture&) = delete;
  BesideCapture& operator=(const BesideCapture&) = delete;

 private:
  static constexpr int relaxed = 2;
  int mode_ = relaxed;
};

}  // namespace mmagen::cuda
