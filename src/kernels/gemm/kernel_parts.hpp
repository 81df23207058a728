// What every kind of GEMM kernel is composed with.
#pragma once

#include "kernels/pipeline/tile_scheduler.hpp"
#include "plan/gemm/kernel_plan.hpp"

namespace mmagen::kernels {

struct KernelParts {
  /// `arguments` are the launcher's, not transposed. `owner` names the kernel's namespace.
  KernelParts(const KernelPlan& its_plan, const GemmArguments& arguments, std::string owner)
      : plan(its_plan),
        context(*plan.mainloop.mma.target,
                plan.gemm.is_transposed() ? arguments.transposed() : arguments, std::move(owner)),
        scheduler(context, plan.schedule) {}
  KernelParts(const KernelParts&) = delete;
  KernelParts& operator=(const KernelParts&) = delete;

  /// A kernel's function without parameters or a body.
  ir::Function header(const std::string& symbol, const std::string& summary) {
    constexpr const char* if_transposed =
        " It computes the transpose of D, so its a and m are the launcher's b and n.";
    return {.name = symbol,
            .summary = summary + (plan.gemm.is_transposed() ? if_transposed : ""),
            .side = ir::Side::kernel,
            .launch = {context.constant("threads", plan.threads), scheduler.tiling.cluster_size,
                       context.constant("shared_bytes", plan.shared_bytes)}};
  }

  const KernelPlan& plan;
  KernelContext context;
  const TileScheduler scheduler;
};

}  // namespace mmagen::kernels
