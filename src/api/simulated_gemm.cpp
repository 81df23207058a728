#include "api/simulated_gemm.hpp"

#include <algorithm>
#include <deque>

#include "support/error.hpp"

namespace mmagen::api {
namespace {

/// Of the caller's memory.
struct HostRange {
  std::int64_t begin;
  std::int64_t end;

  [[nodiscard]] std::span<std::uint8_t> bytes() const {
    // NOLINTNEXTLINE(*-int-to-ptr)
    return {reinterpret_cast<std::uint8_t*>(begin), static_cast<std::size_t>(end - begin)};
  }
};

/// Ranges that overlap become one, so that a race between them shows. Others stay apart, so that an
/// overrun does.
std::vector<HostRange> joined(std::vector<HostRange> ranges) {
  std::ranges::sort(ranges, {},
                    [](const HostRange& each) { return std::pair{each.begin, -each.end}; });
  std::vector<HostRange> all;
  for (const HostRange& each : ranges) {
    if (all.empty() || each.begin >= all.back().end) all.push_back(each);
    all.back().end = std::max(all.back().end, each.end);
  }
  return all;
}

/// A copy that is as badly aligned as its original, so that the launcher chooses as on a GPU.
class Mirror {
 public:
  Mirror(Device& device, const HostRange& original)
      : original_(original),
        offset_(static_cast<std::size_t>(original.begin) % 256),
        buffer_(device, offset_ + original.bytes().size()) {
    device.upload(address_of(original), original.bytes());
  }

  [[nodiscard]] bool has(const HostRange& part) const {
    return part.begin >= original_.begin && part.end <= original_.end;
  }
  [[nodiscard]] DeviceAddress address_of(const HostRange& part) const {
    return buffer_.address() + offset_ + static_cast<std::size_t>(part.begin - original_.begin);
  }

 private:
  HostRange original_;
  std::size_t offset_;
  Buffer buffer_;
};

/// Lets a launcher judge its arguments, and runs no kernel.
class Rehearsal : public sim::Simulator {
 public:
  using Simulator::Simulator;
  void launch(const ir::Function& /*kernel*/, int /*blocks*/,
              const std::vector<Argument>& /*arguments*/) override {}
};

}  // namespace

std::size_t SimulatedGemm::run(const ir::Function& function, const Call& call) {
  if (call.extents.empty()) fail(Exit::usage, "the simulator needs the extents of its pointers");
  std::vector<std::int64_t> values(call.values.begin(), call.values.end());
  const auto range_of = [&](std::size_t i) {
    return HostRange{call.values[i], call.values[i] + static_cast<std::int64_t>(call.extents[i])};
  };
  const auto is_written = [&](std::size_t i) {
    return variable_at(function, i).type.pointer == ir::Pointer::to_mutable;
  };
  // Lanes past an edge of D read its last elements again, and drop them. In an input that is D
  // that would count as a race, so it gets a copy, once the launcher has allowed it.
  const std::int64_t d = values[index_of_field("d")];
  const auto is_in_place = [&](std::size_t i) { return call.values[i] == d && !is_written(i); };
  std::vector<std::size_t> pointers;
  std::vector<HostRange> ranges;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!variable_at(function, i).type.is_pointer() || values[i] == 0) continue;
    pointers.push_back(i);
    if (!is_in_place(i)) ranges.push_back(range_of(i));
  }
  if (std::ranges::any_of(pointers, is_in_place)) {
    Rehearsal rehearsal(module());
    interpret(function, call.values, rehearsal);
  }
  std::deque<Mirror> mirrors;
  for (const HostRange& whole : joined(ranges)) mirrors.emplace_back(simulator_, whole);
  for (const std::size_t i : pointers) {
    const HostRange range = range_of(i);
    const auto has_it = [&](const Mirror& each) { return each.has(range); };
    const Mirror& mirror = is_in_place(i) ? mirrors.emplace_back(simulator_, range)
                                          : *std::ranges::find_if(mirrors, has_it);
    values[i] = static_cast<std::int64_t>(mirror.address_of(range));
  }
  const std::size_t size = interpret(function, values, simulator_);
  for (const std::size_t i : pointers) {
    if (is_written(i))
      simulator_.download(range_of(i).bytes(), static_cast<DeviceAddress>(values[i]));
  }
  return size;
}

DeviceAddress SimulatedGemm::workspace(std::size_t bytes) {
  if (workspace_ && bytes <= workspace_bytes_) return workspace_->address();
  workspace_bytes_ = bytes;
  return workspace_.emplace(simulator_, std::vector<std::uint8_t>(bytes)).address();
}

}  // namespace mmagen::api
