#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mmagen {

/// A vendor's library, loaded at run time so that mmagen starts without it. It stays loaded.
class SharedLibrary {
 public:
  /// Loads the first of `files` that loads, or fails with `remedy`.
  SharedLibrary(const std::vector<std::string>& files, std::string_view remedy);

  /// Whether the process has it already.
  static bool is_loaded(const char* file);

  /// Calls a C function, which returns a status unless `Result` is given. The arguments' types must
  /// be the prototype's.
  template <class Result = int, class... Args>
  [[nodiscard]] Result call(const char* name, Args... args) const {
    return reinterpret_cast<Result (*)(Args...)>(symbol(name))(args...);
  }

 private:
  [[nodiscard]] void* symbol(const char* name) const;

  void* handle_ = nullptr;
  std::string file_;
};

}  // namespace mmagen
