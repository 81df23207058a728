// Seeded test data, the same on every machine.
#pragma once

#include <random>
#include <vector>

#include "numeric/matrix.hpp"

namespace mmagen {

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// From `lowest` to `highest`, both included.
  std::int64_t between(std::int64_t lowest, std::int64_t highest) {
    return lowest +
           static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(highest - lowest + 1));
  }
  template <class T>
  T any_of(const std::vector<T>& items) {
    return items.at(static_cast<std::size_t>(between(0, std::ssize(items) - 1)));
  }
  /// `count` different items, or all if there are fewer, in the order drawn.
  template <class T>
  std::vector<T> sample(std::vector<T> items, std::size_t count) {
    std::vector<T> drawn;
    while (drawn.size() < count && !items.empty()) {
      const auto chosen = items.begin() + between(0, std::ssize(items) - 1);
      drawn.push_back(std::move(*chosen));
      items.erase(chosen);
    }
    return drawn;
  }
  /// `count` draws from about the standard normal distribution.
  std::vector<double> normal(std::size_t count);
  /// Sets each element to one of `values`, rounded to the matrix's type.
  void fill(Matrix& matrix, const std::vector<double>& values);

 private:
  std::mt19937_64 engine_;
};

}  // namespace mmagen
