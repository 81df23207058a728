#include "kernels/pipeline/warp_roles.hpp"

#include <span>

#include "ir/ops/thread.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;

class Dispatcher {
 public:
  Dispatcher(Builder& b, const WarpRoles& roles, const Value& warp, const RoleBody& body)
      : b_(b), warp_(warp), body_(body), registers_at_launch_(65536 / roles.threads()) {}

  /// The last group comes first in the code, since that is the producer's, which must start
  /// soonest.
  void run_groups(std::span<const RegisterGroup> groups, int end) const {
    const RegisterGroup& last = groups.back();
    const int first = end - last.warps;
    const auto run_last = [&] {
      if (last.registers != 0)
        b_.run(last.registers > registers_at_launch_ ? ops::setmaxnreg_inc(last.registers)
                                                     : ops::setmaxnreg_dec(last.registers));
      run_roles(last.roles, first, end);
    };
    if (groups.size() == 1) return run_last();
    b_.when(warp_ >= first, run_last, [&] { run_groups(groups.first(groups.size() - 1), first); });
  }

 private:
  void run_roles(std::span<const WarpRole> roles, int first, int end) const {
    const WarpRole& role = roles.front();
    const int next = first + role.warps;
    const auto run_first = [&] { body_(role.duty, first); };
    if (next == end) return run_first();
    const Builder::Body run_others = [&] { run_roles(roles.subspan(1), next, end); };
    b_.when(role.warps == 1 ? warp_ == first : warp_ < next, run_first,
            roles.size() == 1 ? Builder::Body() : run_others);
  }

  Builder& b_;
  const Value& warp_;
  const RoleBody& body_;
  int registers_at_launch_;
};

}  // namespace

void run_roles(Builder& b, const WarpRoles& roles, const Value& warp, const RoleBody& body) {
  Dispatcher(b, roles, warp, body).run_groups(roles.groups, roles.threads() / warp_threads);
}

}  // namespace mmagen::kernels
