#include "harness/bench/data/timed_epilogue.hpp"

#include "harness/data/epilogue_shapes.hpp"
#include "harness/data/gemm_data.hpp"
#include "harness/data/gemm_values.hpp"

namespace mmagen {

TimedEpilogue::TimedEpilogue(const Gemm& gemm, const MatrixLayout& d, int batches,
                             std::size_t copies, Arena& arena, Random& random) {
  const auto add = [&](const std::string& name, Per per, Element type,
                       const std::vector<double>& values) {
    const auto [rows, cols] = input_sizes(per, d.rows, d.cols);
    MatrixLayout layout{type, rows, cols, per == Per::element ? d.order : Order::row};
    layout.ld = stride_for(gemm, {.rounded = false}, type, layout.length());
    arrays_.try_emplace(name, arena, layout, batches, per == Per::element ? copies : 1,
                        period_of(type, values, random));
  };
  for (const EpilogueInput& input : gemm.options.epilogue.inputs) {
    add(input.name, input.per, input.type, random_inputs(input, random));
    inputs_[input.name] = input.per;
  }
  for (const EpilogueOutput& output : gemm.options.epilogue.outputs)
    add(output.name, Per::element, output.type.value_or(gemm.d), {0});
}

std::optional<double> TimedEpilogue::input(const std::string& name, std::int64_t batch,
                                           std::int64_t row, std::int64_t col) const {
  const auto found = inputs_.find(name);
  if (found == inputs_.end()) return std::nullopt;
  const auto [its_row, its_col] = input_place(found->second, row, col);
  return arrays_.at(name).at(found->second == Per::launch ? 0 : batch, its_row, its_col);
}

void TimedEpilogue::pass(LauncherArguments& arguments, std::size_t copy) const {
  for (const auto& [name, array] : arrays_) {
    arguments[name] = array.argument(copy);
    arguments["ld_" + name] = array.layout().ld;
    arguments["stride_" + name] = array.layout().stride();
  }
}

}  // namespace mmagen
