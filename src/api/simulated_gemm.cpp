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
  const std::int64_t d = values[index_of_field("d")];
  std::deque<Mirror> mirrors;
  std::vector<std::size_t> pointers;
  std::vector<HostRange> ranges;
  std::deque<Mirror> in_place;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const ir::Type type = variable_at(function, i).type;
    if (!type.is_pointer() || values[i] == 0) continue;
    const HostRange range{values[i], values[i] + static_cast<std::int64_t>(call.extents[i])};
    // Lanes past an edge of D read its last elements again, and drop them. In an input that is D
    // that would count as a race, so it gets a copy, once the launcher has allowed it.
    if (values[i] == d && type.pointer != ir::Pointer::to_mutable) {
      Rehearsal rehearsal(module());
      interpret(function, call.values, rehearsal);
      values[i] =
          static_cast<std::int64_t>(in_place.emplace_back(simulator_, range).address_of(range));
      continue;
    }
    pointers.push_back(i);
    ranges.push_back(range);
  }
  for (const HostRange& whole : joined(ranges)) mirrors.emplace_back(simulator_, whole);
  std::vector<std::pair<HostRange, DeviceAddress>> written;
  for (auto range = ranges.begin(); const std::size_t i : pointers) {
    const auto has_it = [&](const Mirror& mirror) { return mirror.has(*range); };
    const DeviceAddress address = std::ranges::find_if(mirrors, has_it)->address_of(*range);
    values[i] = static_cast<std::int64_t>(address);
    if (variable_at(function, i).type.pointer == ir::Pointer::to_mutable)
      written.emplace_back(*range, address);
    ++range;
  }
  const std::size_t size = interpret(function, values, simulator_);
  for (const auto& [range, address] : written) simulator_.download(range.bytes(), address);
  return size;
}

DeviceAddress SimulatedGemm::workspace(std::size_t bytes) {
  if (workspace_ && bytes <= workspace_bytes_) return workspace_->address();
  workspace_bytes_ = bytes;
  return workspace_.emplace(simulator_, std::vector<std::uint8_t>(bytes)).address();
}

}  // namespace mmagen::api
