// What a term of the epilogue works on, and what it must provide.
#pragma once

#include <memory>

#include "kernels/epilogue/warp_results.hpp"
#include "plan/parts/terms.hpp"

namespace mmagen::kernels {

/// Some of a lane's results: those of a whole atom, or a group of a few.
class Results {
 public:
  using Change = std::function<ir::Value(const ir::Value& number, const ir::Value& slot)>;

  Results(Scope& scope, Element its_arithmetic, Layout its_layout, Bounds its_bounds)
      : b(scope),
        arithmetic(its_arithmetic),
        layout(std::move(its_layout)),
        bounds(std::move(its_bounds)) {}
  Results(const Results&) = delete;
  Results& operator=(const Results&) = delete;
  virtual ~Results() = default;

  /// Replaces each number.
  virtual void update(const Change& change) = 0;
  /// Where slot 0 lies in D.
  virtual TilePlace first() = 0;

  TilePlace position_of(const ir::Value& slot) { return moved(first(), layout.slot, slot); }
  /// Where a term reads for a slot. Past an edge of D it is the last row or column.
  TilePlace place_of(const ir::Value& slot) {
    const TilePlace own = position_of(slot);
    return {smaller(own.row, bounds.rows - 1), smaller(own.col, bounds.cols - 1), own.batch};
  }

  Scope& b;
  const Element arithmetic;
  const Layout layout;
  const Bounds bounds;
  int atom = 0;                ///< Of a subtile.
  ir::Value group;             ///< In a subtile: which eight of the tile's columns they lie in.
  std::vector<ir::Value> ups;  ///< Once they are paired: for each slot, whose number is the gate.
};

class TermCode {
 public:
  TermCode() = default;
  TermCode(const TermCode&) = delete;
  TermCode& operator=(const TermCode&) = delete;
  virtual ~TermCode() = default;

  /// Before a tile's main loop, which hides the latency of what it loads.
  virtual void prefetch(Scope& /*b*/, const Work& /*work*/) {}
  virtual void apply(Results& results) const = 0;
  /// If so, it gets an atom's results a few at a time, so that its loads take few registers.
  [[nodiscard]] virtual bool loads_for_each_result() const { return false; }
};

/// What the terms of one epilogue know beside their own plans.
struct TermContext {
  int tile_n = 0;
  bool is_per_subtile = false;
  /// Where in a tile the lane's rows lie, two for each atom. Empty if no main loop follows
  /// `prefetch`.
  std::vector<ir::Value> lane_rows;
  /// What a ScaleTerm leaves for a ColumnScaleTerm to apply last; see terms/scale.cpp.
  std::shared_ptr<ir::Value> excess = std::make_shared<ir::Value>();
};

std::unique_ptr<TermCode> code_for(const ZeroPointTerm& term, const TermContext& context);
std::unique_ptr<TermCode> code_for(const ScaleTerm& term, const TermContext& context);
std::unique_ptr<TermCode> code_for(const ColumnScaleTerm& term, const TermContext& context);
std::unique_ptr<TermCode> code_for(const ResidualTerm& term, const TermContext& context);
std::unique_ptr<TermCode> code_for(const BiasTerm& term, const TermContext& context);
std::unique_ptr<TermCode> code_for(const FormulaTerm& term, const TermContext& context);

using TermCodes = std::vector<std::unique_ptr<TermCode>>;

}  // namespace mmagen::kernels
