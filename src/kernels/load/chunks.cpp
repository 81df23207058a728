#include "kernels/load/chunks.hpp"

#include "ir/ops/memory.hpp"
#include "support/arithmetic.hpp"

namespace mmagen::kernels {

using namespace ir;
using enum Scalar;

Chunks::Chunks(Scope& b, const CopyParts& parts, Value k_block, const Value& thread,
               const std::string& prefix)
    : first_line(b.let(prefix + "first_line",
                       cast(i32, thread / parts.ring.operand.tile.chunks_per_line()))),
      byte(b.let(prefix + "byte",
                 cast(i32, thread % parts.ring.operand.tile.chunks_per_line() * bytes))),
      b_(b),
      parts_(parts),
      k_block_(std::move(k_block)) {}

int Chunks::line_step(const CopyParts& parts) {
  return parts.plan.threads / parts.ring.operand.tile.chunks_per_line();
}

int Chunks::count(const CopyParts& parts) {
  return mmagen::ceil_div(parts.ring.operand.tile.lines, line_step(parts));
}

Value Chunks::exist() const {
  const Value yes = literal(boolean, 1);
  return (line_step(parts_) > tile_.lines ? first_line < tile_.lines : yes) &&
         (tile_.line_bytes < tile_.width ? byte < tile_.line_bytes : yes);
}

void Chunks::unrolled(const Builder::LoopBody& body) const {
  b_.when(exist(), [&] { b_.unrolled("i", count(parts_), body); });
}

void Chunks::looped(const std::function<void(const Value&, const Value&)>& body) const {
  b_.when(exist(), [&] {
    b_.loop("line", {first_line, tile_.lines, line_step(parts_)},
            [&](const Value& line) { body(line, address_of(line)); });
  });
}

Value Chunks::address_of(const Value& line) const {
  return b_.let("own", parts_.ring.address(k_block_, line, byte));
}

void Chunks::store(const Value& address, const Value& lines,
                   const std::function<Value(const Value&)>& word_at) const {
  const int words = tile_.piece_bytes() / 4;
  b_.unrolled("piece", 4 / words, [&](const Value& piece) {
    const bool is_there = words == 4 && lines.as<Literal>() != nullptr;
    std::vector arguments{is_there ? address
                                   : parts_.ring.beside(address, lines, piece * (4 * words))};
    for (int i = 0; i < words; ++i) arguments.push_back(word_at(piece * words + i));
    b_.run(ops::store_shared(u32, words, b_.vendor), arguments);
  });
}

}  // namespace mmagen::kernels
