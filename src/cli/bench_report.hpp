// What `bench` found, as a table and as JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/bench/bench.hpp"
#include "harness/bench/gpu_arena.hpp"

namespace mmagen::cli {

struct BenchConditions {
  std::string gpu;
  Route route{};
  Separation separation{};
  std::optional<unsigned> seed;  ///< Of the layers, if they were drawn.
};

class BenchReport {
 public:
  /// `rows` has each spec's together, and must outlive the report.
  BenchReport(const std::vector<BenchRow>& rows, BenchConditions conditions);

  [[nodiscard]] std::string heading() const;
  [[nodiscard]] std::string line_for(const BenchRow& row) const;
  /// Each spec's geometric mean and worst shape; for drawn layers, also the mean of each range of
  /// M.
  [[nodiscard]] std::string summary() const;
  /// An object for each spec.
  [[nodiscard]] nlohmann::ordered_json json() const;

 private:
  /// The row's speed as a share of the card's roofline.
  [[nodiscard]] std::optional<double> share_of(const BenchRow& row) const;
  [[nodiscard]] nlohmann::ordered_json json_for(const BenchRow& row) const;

  std::vector<std::span<const BenchRow>> specs_;
  BenchConditions conditions_;
  std::size_t name_width_ = 4;
};

nlohmann::ordered_json shape_json(const GemmShape& shape);

}  // namespace mmagen::cli
