// A gemm that is ready to be called, on either kind of device.
#pragma once

#include <mutex>
#include <span>

#include "runtime/interpreter.hpp"

namespace mmagen::api {

/// The arguments of mmagen_gemm_call.
struct Call {
  std::string_view function;
  std::span<const std::int64_t> values;
  std::span<const std::size_t> extents;
  void* stream = nullptr;
};

class OpenGemm {
 public:
  explicit OpenGemm(ir::Module module);
  virtual ~OpenGemm() = default;
  OpenGemm(const OpenGemm&) = delete;
  OpenGemm& operator=(const OpenGemm&) = delete;

  [[nodiscard]] const ir::Module& module() const { return module_; }
  [[nodiscard]] virtual const char* image_kind() const { return ""; }
  virtual void load(const std::string& /*image*/) {}
  /// 0 unless the stream is capturing a graph; then a number that no other capture has.
  virtual std::uint64_t capture_on(void* /*stream*/) { return 0; }
  virtual void ignore_captures() {}
  /// Returns the size that the function does, or 0. Fails on a status that is not ok.
  std::size_t call(const Call& call);

 protected:
  [[nodiscard]] const ir::Launcher& launcher() const;
  [[nodiscard]] std::size_t index_of_field(std::string_view name) const;
  /// What a call's value at `index` is for: a field, or a parameter of the function.
  [[nodiscard]] const ir::Variable& variable_at(const ir::Function& function,
                                                std::size_t index) const;
  /// With the device's own addresses in `values`.
  std::size_t interpret(const ir::Function& function, std::span<const std::int64_t> values,
                        Device& device);

 private:
  /// Calls `interpret`. No two run at once.
  virtual std::size_t run(const ir::Function& function, const Call& call) = 0;
  /// As the last launch left it, or zeroed.
  virtual DeviceAddress workspace(std::size_t bytes) = 0;
  [[nodiscard]] const ir::Function& entry_point(std::string_view name) const;

  ir::Module module_;
  std::mutex mutex_;
  LauncherArguments fields_;
  std::vector<std::int64_t*> slots_;  ///< Of `fields_`, in the launcher's order.
};

}  // namespace mmagen::api
