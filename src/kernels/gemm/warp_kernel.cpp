// One pipeline for every warp-level instruction. Copies run ahead of the products by whole steps,
// and the loads of fragments by one slice, so the one barrier of a step comes before its last
// slice.
#include "kernels/gemm/warp_kernel.hpp"

#include "ir/ops/memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/gemm/epilogue.hpp"
#include "kernels/gemm/scaled_sums.hpp"
#include "kernels/gemm/warp_parts.hpp"
#include "kernels/gemm/weight_expander.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

Layout accumulators_of_warp(const WarpPlan& plan) {
  Layout layout = single_product(plan.mma, Role::d);
  std::erase_if(layout.slot, [](const Digit& digit) { return digit.only.has_value(); });
  const Position size = product_size(plan.mma);
  layout.slot.insert(layout.slot.end(), {{plan.plane(Role::b).instructions, cols(size.col)},
                                         {plan.plane(Role::a).instructions, rows(size.row)}});
  return layout.simplified();
}

/// One plane's functions, and its variables in the kernel.
struct Input {
  explicit Input(const PlaneParts& its_parts)
      : parts(its_parts),
        copy(parts.is_scales() ? copy_scales(parts) : copy_values(parts)),
        load(parts.plane.content == Content::sum_scales ? nullptr : load_fragments(parts)) {
    const auto through_registers = parts.is_scales() ? deliver_scales : deliver_values;
    second_half = (parts.plane.asynchronous ? send_values : through_registers)(parts);
  }

  const PlaneParts& parts;
  FunctionRef copy;
  FunctionRef second_half;
  FunctionRef load;  ///< Null if it has no fragments.
  std::vector<Value> state;
  Value fragments;
};

class Schedule {
 public:
  Schedule(std::string name, KernelParts& parts, const WarpPlan& plan)
      : parts_(parts),
        plan_(plan),
        tile_m_(parts.constant("tile_m", plan.tile[0])),
        tile_n_(parts.constant("tile_n", plan.tile[1])),
        tile_k_(parts.constant("tile_k", plan.tile[2])),
        order_(parts, {tile_m_, tile_n_, parts.constant("band_rows", plan.band, "In tiles; see locate_tile.")}),
        slices_(parts.constant("slices", plan.slices(), "The instructions along a step.")),
        stages_(is_asynchronous() ? parts.constant("stages", plan.stages) : 2),
        b_(parts,
           {.name = std::move(name),
            .summary = formatted("A block computes one tile, with {} x {} warps.{}", plan.warps[0],
                                 plan.warps[1], plan.gemm.is_transposed() ? transposed_note : ""),
            .side = Side::kernel,
            .launch = {parts.constant("threads", plan.threads()), 1,
                       parts.constant("shared_bytes", plan.shared_bytes())}}) {
    for (const Plane& plane : plan.planes) planes_.emplace_back(parts, plan, plane);
    for (const PlaneParts& plane : planes_) inputs_.emplace_back(plane);
  }

  WarpKernel build() {
    place_ = order_.locate(b_, ops::block_index(b_.vendor));
    const Value warp = b_.let("warp", ops::thread_index(b_.vendor) / plan_.mma.form.wave);
    b_.note("This warp's first instruction, down and across the tile.");
    first_ = {b_.let("down", warp % plan_.warps[0] * plan_.plane(Role::a).instructions),
              b_.let("across", warp / plan_.warps[0] * plan_.plane(Role::b).instructions)};
    b_.blank_line();
    fill_pipeline();
    b_.blank_line();
    const Value acc = b_.declare(array_of("acc", register_for(plan_.gemm.accumulator),
                                          plan_.accumulators(), Storage::variable),
                                 0);
    if (plan_.gemm.scales_partial_sums())
      totals_ = b_.declare(array_of("totals", f32, plan_.accumulators(), Storage::variable), 0);
    b_.loop("step", {.end = ceil_div(b_["k"], tile_k_)},
            [&](const Value& step) { run_step(acc, step); });
    if (is_asynchronous()) b_.run(ops::wait_for_copies(), {0});
    b_.blank_line();
    store(totals_ ? totals_ : acc);
    return {b_.finish(), order_.count_on_host()};
  }

 private:
  [[nodiscard]] bool is_asynchronous() const { return plan_.planes.front().asynchronous; }
  [[nodiscard]] Value origin_of(const Input& operand) const {
    return operand.parts.is_of_b() ? place_.col : place_.row;
  }

  void begin_copies(bool asynchronous, const Value& step) {
    for (const Input& each : inputs_) {
      if (each.parts.plane.asynchronous != asynchronous) continue;
      std::vector arguments = each.state;
      arguments.insert(arguments.end(), {step, origin_of(each)});
      b_.run_with(each.copy, b_.with_batch(arguments, place_.batch));
    }
  }

  void send(const Value& slice) {
    for (const Input& each : inputs_) {
      if (each.parts.plane.asynchronous)
        b_.run_with(each.second_half, {each.state[0], each.state[1], each.state[2], slice});
    }
  }

  /// After this, every warp may read the step's stage, and has read all of the one before it.
  void await(const Value& step) {
    for (const Input& each : inputs_) {
      if (each.parts.plane.asynchronous) continue;
      b_.when(each.parts.is_scales() ? literal(boolean, 1) : each.state[1],
              [&] { b_.run(each.second_half, {each.state[0], step}); });
    }
    if (is_asynchronous()) b_.run(ops::wait_for_copies(), {stages_ - 2});
    b_.run(ops::sync_block(b_.vendor));
  }

  void copy_array(const Value& to, const Value& from) {
    b_.unrolled("r", to.variable()->count, [&](const Value& r) { b_.assign(to[r], from[r]); });
  }

  Value load(const Input& operand, const std::string& name, const Value& step, const Value& slice) {
    const Value fragments = b_.declare(operand.parts.fragments(name));
    const auto keep = [&] { copy_array(fragments, operand.fragments); };
    b_.when(
        slice % operand.parts.plane.slices_per_load == 0,
        [&] {
          b_.run(operand.load,
                 {fragments, step, slice, first_.at(operand.parts.is_of_b() ? 1 : 0)});
        },
        keep);
    return fragments;
  }

  void fill_pipeline() {
    for (Input& each : inputs_) {
      for (const Variable& variable : each.parts.copy_state())
        each.state.push_back(b_.declare(variable, variable.count > 0 ? 0 : Value()));
    }
    if (is_asynchronous()) {
      b_.loop("step", {.end = stages_ - 1}, [&](const Value& step) {
        begin_copies(/*asynchronous=*/true, step);
        b_.unrolled("slice", slices_, [&](const Value& slice) { send(slice); });
        b_.run(ops::commit_copies());
      });
    }
    begin_copies(/*asynchronous=*/false, 0);
    await(0);
    for (Input& each : inputs_) {
      if (each.load) each.fragments = load(each, each.parts.name + "_now", 0, 0);
    }
  }

  Value expand_weights(const Value& slice) {
    const WeightFormat format(plan_.gemm, plan_.mma);
    const Value expanded = b_.declare(operand_fragments(plan_, Role::a, "weights"));
    b_.unrolled("i", plan_.plane(Role::a).instructions, [&](const Value& i) {
      WeightExpander(format).expand(b_, {expanded, i * format.registers()},
                                    {inputs_.front().fragments, i * WeightFormat::chunk_words},
                                    slice % format.chunk_slices(),
                                    {inputs_.back().fragments, i * format.factor_registers()});
    });
    return expanded;
  }

  void multiply(const Value& acc, const Value& step, const Value& slice) {
    std::vector arguments{acc};
    for (const Input& each : inputs_) {
      if (each.parts.plane.content == Content::codes) arguments.push_back(expand_weights(slice));
      if (each.parts.plane.content == Content::operand) arguments.push_back(each.fragments);
    }
    b_.run(multiply_fragments(parts_, plan_, *acc.variable()), arguments);
    if (!plan_.gemm.scales_partial_sums()) return;
    const int period = plan_.planes.back().slices_per_load;
    b_.when((slice + 1) % period == 0, [&] {
      b_.run(add_scaled_sums(planes_, accumulators_of_warp(plan_), *totals_.variable(),
                             *acc.variable()),
             {totals_, acc, step, slice / period, first_[0], first_[1]});
    });
  }

  void run_step(const Value& acc, const Value& step) {
    begin_copies(/*asynchronous=*/true, step + stages_ - 1);
    begin_copies(/*asynchronous=*/false, step + 1);
    b_.unrolled("slice", slices_, [&](const Value& slice) {
      if (plan_.slices() == 1) send(0);
      b_.when(slice == slices_ - 1, [&] {
        if (is_asynchronous()) b_.run(ops::commit_copies());
        await(step + 1);
      });
      std::vector<std::pair<Value, Value>> now_and_next;
      for (const Input& each : inputs_) {
        if (!each.load) continue;
        now_and_next.emplace_back(
            each.fragments, load(each, each.parts.name + "_next", step + (slice + 1) / slices_,
                                 (slice + 1) % slices_));
      }
      if (plan_.slices() > 1) send(slice);
      multiply(acc, step, slice);
      for (const auto& [now, next] : now_and_next) copy_array(now, next);
    });
  }

  void store(const Value& acc) {
    const GemmEpilogue epilogue(parts_, plan_.gemm, accumulators_of_warp(plan_));
    const Position size = product_size(plan_.mma);
    const Value lane = b_.let("lane", ops::thread_index(b_.vendor) % plan_.mma.form.wave);
    TilePlace mine = epilogue.of_lane({place_.row + cast(i32, first_[0] * size.row),
                                       place_.col + cast(i32, first_[1] * size.col), place_.batch},
                                      lane);
    mine.row = b_.let("lane_row", mine.row);
    mine.col = b_.let("lane_col", mine.col);
    epilogue.store(b_, epilogue.finish(b_, acc, mine), mine);
  }

  const KernelParts& parts_;
  const WarpPlan& plan_;
  Value tile_m_;
  Value tile_n_;
  Value tile_k_;
  TileOrder order_;
  Value slices_;
  Value stages_;
  Scope b_;
  std::vector<PlaneParts> planes_;
  std::vector<Input> inputs_;
  TilePlace place_;
  std::array<Value, 2> first_;
  Value totals_;  ///< Of scaled partial sums, if there are any.
};

}  // namespace

WarpKernel warp_kernel(std::string name, KernelParts& parts, const WarpPlan& plan) {
  return Schedule(std::move(name), parts, plan).build();
}

}  // namespace mmagen::kernels
