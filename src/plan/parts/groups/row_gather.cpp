#include "plan/parts/groups/row_gather.hpp"

#include "plan/parts/warp_roles.hpp"
#include "support/error.hpp"

namespace mmagen {

void share_scales_with_gather(StageScalesPlan& scales, const Gemm& gemm) {
  scales.loading_warps = 1;
  ScaleLines& lines = gemm.is_transposed() ? scales.cols : scales.rows;
  lines.come_with_rows =
      lines.scaling && lines.scaling->format == Element::f32 && lines.scaling->rows == 1;
}

RowGatherPlan take_row_gather(std::vector<TmaLoadPlan>& loads, RingPlan& ring, int warps) {
  const auto found = std::ranges::find(loads, false, &TmaLoadPlan::is_weights);
  ensure(found != loads.end() && found->multicast == 1, "no load that warps could make");
  const RowGatherPlan plan{*found, warps};
  loads.erase(found);
  ring.arriving_bytes -= plan.load.arriving_bytes();
  ring.filling_threads += warps * (ring.cta_group == 1 ? warp_threads : ring.cta_group);
  ring.fences_after_wait = ring.cta_group == 1;
  return plan;
}

}  // namespace mmagen
