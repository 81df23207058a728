#include "sim/call.hpp"

namespace mmagen::sim {
namespace {

constexpr int banks = 32;
constexpr int bank_bytes = 4;

const OperationCall& call_of(const Cluster& cluster, const Step& step) {
  return cluster.launch.program.calls[static_cast<std::size_t>(step.a)];
}

/// The lanes of a group all have one size and alignment, so their first words stand for the rest.
int passes_for(Lanes group, Source addresses) {
  std::array<Word, banks> words{};
  std::array<int, banks> depth{};
  std::size_t count = 0;
  for (const int lane : group) {
    const Word word = addresses[lane] / bank_bytes;
    if (contains(std::span(words).first(count), word)) continue;
    words.at(count++) = word;
    ++depth.at(word % banks);
  }
  return std::ranges::max(depth);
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
    if (values[lane] != first) fault("lane {} has another {} than lane {}", lane, name, lanes().first());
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
  return warp.registers.lend(slot(i), parameter(i).count, warp.timeline.now(Stream::product),
                             call_.names[i], parameter(i).is_written());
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
  const int group_size = banks * bank_bytes / std::max(bytes, bank_bytes);
  BankUse& use = cluster.bank_uses[static_cast<std::size_t>(step_.site)];
  for (int first = 0; first < cluster.launch.program.lanes; first += group_size) {
    const Lanes group{lanes().mask & among.mask & (low_bits(group_size) << first)};
    if (group.empty()) continue;
    const int passes = passes_for(group, addresses);
    use += {passes, passes - 1};
  }
}

}  // namespace mmagen::sim
