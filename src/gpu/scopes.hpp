// Changes to a thread's state in the driver that end with a scope.
#pragma once

#include "gpu/driver.hpp"

namespace mmagen {

/// Makes the GPU the thread's current one.
class OnGpu {
 public:
  explicit OnGpu(Driver& driver) : driver_(driver), entered_(driver.enter()) {}
  ~OnGpu() { driver_.leave(entered_); }
  OnGpu(const OnGpu&) = delete;
  OnGpu& operator=(const OnGpu&) = delete;

 private:
  Driver& driver_;
  int entered_;
};

/// Lets the thread load and allocate without ending a graph's capture.
class BesideCapture {
 public:
  explicit BesideCapture(Driver& driver) : driver_(driver), mode_(driver.relax_capture()) {}
  ~BesideCapture() { driver_.restore_capture(mode_); }
  BesideCapture(const BesideCapture&) = delete;
  BesideCapture& operator=(const BesideCapture&) = delete;

 private:
  Driver& driver_;
  int mode_;
};

}  // namespace mmagen
