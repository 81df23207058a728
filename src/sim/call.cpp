#include "sim/call.hpp"

#include "support/text.hpp"

namespace mmagen::sim {
namespace {

const OperationCall& call_of(const Cluster& cluster, const Step& step) {
  return cluster.launch.program.calls[static_cast<std::size_t>(step.a)];
}

}  // namespace

Call::Call(Cluster& its_cluster, Warp& its_warp, const Step& step)
    : cluster(its_cluster),
      warp(its_warp),
      block(warp.block),
      operation(present(call_of(cluster, step).callee->operation)),
      step_(step),
      call_(call_of(cluster, step)) {}

bool Call::has(std::string_view name) const {
  return std::ranges::any_of(call_.callee->parameters,
                             [&](const ir::VariableRef& each) { return each->name == name; });
}

std::size_t Call::find(std::string_view name) const {
  for (std::size_t i = 0; i < parameters(); ++i) {
    if (parameter(i).name == name) return i;
  }
  fail(Exit::bug, "{} has no parameter {}", call_.callee->name, name);
}

Word Call::uniform(std::string_view name) const {
  const Source values = (*this)[name];
  const Word first = values[lanes().first()];
  for (const int lane : lanes()) {
    if (values[lane] != first)
      fault("lane {} has another {} than lane {}", lane, name, lanes().first());
  }
  return first;
}

int Call::selector(std::string_view name) const {
  return has(name) ? static_cast<int>(uniform(name)) : 0;
}

Registers Call::array(std::string_view name) const {
  const std::size_t i = find(name);
  return warp.registers.read(slot(i), parameter(i).count);
}

RegistersOf<Word> Call::output(std::string_view name) const {
  const std::size_t i = find(name);
  return warp.registers.write(slot(i), std::max(parameter(i).count, 1));
}

RegistersOf<Word> Call::lend(std::string_view name) const {
  const std::size_t i = find(name);
  return warp.registers.lend(slot(i), std::max(parameter(i).count, 1),
                             warp.timeline.now(Stream::product), call_.names[i],
                             parameter(i).is_written());
}

void Call::require_whole_warp() const {
  if (lanes() != warp.threads)
    fault("every lane must take part, but only those of {:#x} do", lanes().mask);
}

Agent Call::agent(int lane, Stream stream) const {
  return {warp.timeline, warp.timeline.access(stream, lane, step_.site),
          stream == Stream::product || stream == Stream::tma_store};
}

void Call::count_banks(Source addresses, int bytes, Lanes among) const {
  std::array<std::int64_t, 64> places{};
  places.fill(-1);
  for (const int lane : Lanes{lanes().mask & among.mask})
    places.at(static_cast<std::size_t>(lane)) = static_cast<std::int64_t>(addresses[lane]);
  const bool loads =
      is_one_of(operation.meaning, {ir::Meaning::load_shared, ir::Meaning::load_shared_vector});
  cluster.bank_uses[static_cast<std::size_t>(step_.site)] +=
      bank_use(loads ? cluster.launch.load_banks : Banks(), places, bytes);
}

}  // namespace mmagen::sim
