// Every failure carries the exit status that it ends the program with.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "support/text.hpp"

namespace mmagen {

/// The numbers are released, and rise with the failure's gravity.
enum class Exit : std::uint8_t {
  done = 0,
  refused = 1,
  usage = 2,
  environment = 3,  ///< A tool, the GPU or the output file failed, is missing or is too old.
  wrong_result = 4,
  bug = 70,
};

/// The status that a run with several failures ends with: the one with the higher number.
constexpr Exit worse_of(Exit first, Exit second) {
  return static_cast<int>(first) < static_cast<int>(second) ? second : first;
}

class Error : public std::runtime_error {
 public:
  Error(Exit status, const std::string& message) : std::runtime_error(message), status_(status) {}
  [[nodiscard]] Exit status() const { return status_; }

 private:
  Exit status_;
};

template <class... Args>
[[noreturn]] void fail(Exit status, Pattern<Args...> pattern, const Args&... args) {
  throw Error(status, formatted(pattern, args...));
}

/// States an invariant of mmagen's own; users' input never breaks one.
template <class... Args>
void ensure(bool holds, Pattern<Args...> pattern, const Args&... args) {
  if (!holds) fail(Exit::bug, pattern, args...);
}

/// The value of an optional that an invariant says is there.
template <class T>
const T& present(const std::optional<T>& value) {
  if (!value) fail(Exit::bug, "a value that must be present is not");
  return *value;
}

/// Why a spec cannot be served. `code` is stable; `field` is a path such as `dtypes.d`.
struct Refusal {
  std::string code;
  std::string field;
  std::string message;
};

inline std::string to_text(const Refusal& refusal) {
  return refusal.field.empty() ? refusal.message : refusal.field + ": " + refusal.message;
}

class Refused : public Error {
 public:
  explicit Refused(Refusal why) : Error(Exit::refused, to_text(why)), why_(std::move(why)) {}
  [[nodiscard]] const Refusal& why() const { return why_; }

 private:
  Refusal why_;
};

template <class... Args>
[[noreturn]] void refuse(std::string_view code, std::string_view field, Pattern<Args...> pattern,
                         const Args&... args) {
  throw Refused({std::string(code), std::string(field), formatted(pattern, args...)});
}

}  // namespace mmagen
