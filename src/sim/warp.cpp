#include "sim/warp.hpp"

#include "sim/expressions.hpp"
#include "sim/ops/ops.hpp"

namespace mmagen::sim {
namespace {

Lanes where(Lanes lanes, Source condition, bool wanted) {
  Lanes kept;
  for (const int lane : lanes)
    kept.mask |= Word{(condition[lane] != 0) == wanted ? 1U : 0U} << lane;
  return kept;
}

bool is_control_flow(Action action) {
  switch (action) {
    case Action::enter:
    case Action::keep_if:
    case Action::keep_else:
    case Action::jump:
    case Action::leave:
    case Action::retire: return true;
    case Action::copy:
    case Action::binary:
    case Action::select:
    case Action::cast:
    case Action::load:
    case Action::store:
    case Action::operate: return false;
  }
  return false;
}

void steer(Warp& warp, const Step& step) {
  std::vector<Lanes>& stack = warp.enclosing;
  bool jumps = step.action == Action::jump;
  if (step.action == Action::enter) {
    stack.push_back(warp.active);
  } else if (step.action == Action::leave) {
    warp.active = stack.back();
    stack.pop_back();
  } else if (step.action == Action::retire) {
    for (Lanes& lanes : std::span(stack).last(as_size(step.a))) lanes.mask &= ~warp.active.mask;
    warp.active = {};
  } else if (!jumps) {
    const bool wanted = step.action == Action::keep_if;
    warp.active = where(wanted ? warp.active : stack.back(), warp.registers.read(step.a), wanted);
    jumps = warp.active.empty();
  }
  warp.position = jumps ? as_size(step.b) : warp.position + 1;
}

void access_global(Warp& warp, const Launch& launch, const Step& step) {
  const Source addresses = warp.registers.read(step.a);
  const auto size = static_cast<std::size_t>(bits_of(step.type) / 8);
  const bool stores_constant = step.action == Action::store && step.b < 0;
  for (const int lane : warp.active) {
    const GlobalAgent agent{
        launch.grid,
        warp.timeline,
        {warp.timeline.access(Stream::plain, lane, step.site), warp.block.index},
        stores_constant ? Path::flag : Path::plain};
    Word word = step.action == Action::store ? warp.registers.read(step.b)[lane] : 0;
    if (step.action == Action::store) {
      launch.global.write(agent, addresses[lane], low_bytes(word, size), size);
    } else {
      launch.global.read(agent, addresses[lane], low_bytes(word, size), size);
      warp.registers.write(step.result)(0, lane) = word;
    }
  }
}

void compute(Warp& warp, const Step& step) {
  RegisterFile& registers = warp.registers;
  const Source a = registers.read(step.a);
  Word* result = registers.write(step.result).words;
  if (step.action == Action::binary) {
    apply(step.op, step.type, warp.active, result, a, registers.read(step.b));
  } else if (step.action == Action::cast) {
    convert(step.type, step.to, warp.active, result, a);
  } else if (step.action == Action::select) {
    const std::array choices{registers.read(step.c), registers.read(step.b)};
    for (const int lane : warp.active) result[lane] = choices.at(a[lane])[lane];
  } else {
    for (const int lane : warp.active) result[lane] = a[lane];
  }
}

}  // namespace

void start(Warp& warp, const Launch& launch) {
  warp.active = warp.threads;
  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    const auto* number = std::get_if<std::int64_t>(&launch.arguments[i]);
    const Word word = number == nullptr ? i : to_word(*number) & launch.program.parameter_masks[i];
    std::fill_n(warp.registers.write(static_cast<Slot>(i)).words, launch.program.lanes, word);
  }
}

void execute(Warp& warp, Cluster& cluster, int operations) {
  while (operations > 0 && !is_finished(warp, cluster.launch)) {
    const Step& step = cluster.launch.program.steps[warp.position];
    if (is_control_flow(step.action)) {
      steer(warp, step);
      continue;
    }
    if (warp.active.empty()) {
      // Every lane here has returned.
    } else if (step.action == Action::operate) {
      ops::run(Call(cluster, warp, step));
      if (!warp.waits_for.empty()) return;
      --operations;
    } else if (step.action == Action::load || step.action == Action::store) {
      access_global(warp, cluster.launch, step);
    } else {
      compute(warp, step);
    }
    ++warp.position;
  }
}

}  // namespace mmagen::sim
