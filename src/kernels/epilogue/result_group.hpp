// The epilogue's last steps take a lane's results four at a time, as expressions, so that they need
// no registers but those that are about to be stored.
#pragma once

#include "kernels/epilogue/term.hpp"
#include "plan/parts/pairs.hpp"

namespace mmagen::kernels {

/// Gives the finished numbers of the accumulator's four slots from `4 * group` on: four, or two
/// with pairs.
using FinishGroup = std::function<std::vector<ir::Value>(const ir::Value& group)>;

class ResultGroup : public Results {
 public:
  static constexpr int slots = 4;  ///< Of the accumulator.

  /// `numbers` are group `its_group` of the `atom`, in which `lane` is the place of slot 0.
  ResultGroup(Scope& scope, Element type, const Layout& atom, const Bounds& its_bounds,
              std::vector<ir::Value> its_numbers, const ir::Value& its_group, TilePlace lane);

  void update(const Change& change) override;
  TilePlace first() override;

  std::vector<ir::Value> numbers;

 private:
  std::vector<Digit> groups_;
  TilePlace lane_;
};

struct GatesAndUps {
  std::vector<ir::Value> gates, ups;
};
/// From a group of the accumulator. Every lane of the warp must come here.
GatesAndUps pair_up(Scope& b, const PairsPlan& plan, const std::vector<ir::Value>& numbers);

}  // namespace mmagen::kernels
