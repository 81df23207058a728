// AMD's buffer loads, and the counters that a wave waits on. vmcnt counts loads in the order of
// their issue, so each load into LDS is a group by itself. Loads into registers count too, but they
// only make a wait stricter, and the compiler waits for them.
#include "sim/ops/ops.hpp"

namespace mmagen::sim::ops {
namespace {

using BufferWords = std::array<std::uint32_t, 4>;

class RawBuffer {
 public:
  explicit RawBuffer(const Call& call) : call_(call) {
    call.require_whole_warp();
    const Registers descriptor = call.array("descriptor");
    for (const int lane : call.lanes()) {
      for (int word = 0; word < 4; ++word) {
        if (descriptor(word, lane) != descriptor(word, 0))
          fault("lane {} has another descriptor than lane 0", lane);
      }
    }
    address_ = descriptor(0, 0) | descriptor(1, 0) << 32;
    bytes_ = descriptor(2, 0);
  }

  [[nodiscard]] BufferWords load(const Agent& agent, int lane) const {
    std::array<std::uint8_t, sizeof(BufferWords)> chunk{};
    const Word offset = offsets_[lane];
    if (offset >= bytes_) return {};
    if (offset + chunk.size() > bytes_)
      fault("a load straddles its buffer's end, which AMD's GPUs do not treat alike");
    call_.cluster.launch.global.read(call_.in_global(agent), address_ + offset, chunk,
                                     chunk.size());
    return std::bit_cast<BufferWords>(chunk);
  }

 private:
  const Call& call_;
  Source offsets_ = call_["offset"];
  Word address_ = 0;
  Word bytes_ = 0;
};

void load_to_registers(const Call& call) {
  const RawBuffer buffer(call);
  const RegistersOf<Word> words = call.output("words");
  for (const int lane : call.lanes()) {
    for (int i = 0; const std::uint32_t word : buffer.load(call.agent(lane), lane))
      words(i++, lane) = word;
  }
}

void load_to_lds(const Call& call) {
  constexpr std::size_t size = sizeof(BufferWords);
  const RawBuffer buffer(call);
  const Word destination = call.uniform("destination");
  for (const int lane : call.lanes()) {
    const Agent agent = call.agent(lane, Stream::copy);
    call.block.shared.write(agent, destination + size * static_cast<Word>(lane),
                            std::bit_cast<std::array<std::uint8_t, size>>(buffer.load(agent, lane)),
                            size);
  }
  call.warp.timeline.commit(Stream::copy);
}

}  // namespace

void use_buffers(const Call& call) {
  Timeline& timeline = call.warp.timeline;
  switch (call.operation.meaning) {
    case ir::Meaning::buffer_load: return load_to_registers(call);
    case ir::Meaning::buffer_load_to_lds: return load_to_lds(call);
    case ir::Meaning::wait_for_loads:
      return timeline.wait(Stream::copy, static_cast<Stamp>(call.uniform("pending")));
    case ir::Meaning::wait_for_lds:
      timeline.commit(Stream::plain);
      return timeline.wait(Stream::plain, 0);
    default: unknown(call);
  }
}

}  // namespace mmagen::sim::ops
