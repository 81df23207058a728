// A tile of A, B or metadata from global to shared memory. Each thread takes the same 16-byte chunk
// of several lines: whole where the matrix is aligned, else element by element.
#include "ir/ops/memory.hpp"
#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/compressor.hpp"
#include "kernels/gemm/warp_parts.hpp"
#include "layout/paired_rows.hpp"
#include "support/arithmetic.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

constexpr int chunk_bytes = Gemm::vector_bytes;

/// `gather(matrix, first, count, word[, stride])`: 32 bits of a line, with zeros past its `count`
/// elements.
FunctionRef word_gatherer(int bits, bool strided) {
  Builder b(
      {.name = formatted("gather_{}b{}", strided ? "strided_" : "", bits),
       .summary = "One word of a line whose elements start at `first`; past `count` they are zero.",
       .result = u32});
  const Value matrix = b.parameter("matrix", pointer_to_const(u8));
  const Value first = b.parameter("first", i64);
  const Value count = b.parameter("count", i32);
  const Value word = b.parameter("word", i32);
  if (bits < 8) {
    const Value stride = strided ? b.parameter("stride", i64) : 1;
    b.note("A byte to spare below the word takes the start of an element that straddles it.");
    const Value window = b.variable("window", literal(u64, 0));
    b.loop("i", {word * 32 / bits, smaller(count, ceil_div((word + 1) * 32, bits))},
           [&](const Value& i) {
             const Value code = cast(u64, call(packed_reader(bits), {matrix, first + i * stride}));
             b.assign(window, window | (code << (i * bits - word * 32 + 8)));
           });
    b.give(cast(u32, window >> 8));
    return b.finish();
  }
  const int unit = std::min(bits, 32);
  const Value units =
      b.let("units",
            cast(pointer_to_const(std::array{u8, u16, u32}.at(static_cast<std::size_t>(unit / 16))),
                 matrix) +
                first * (bits / unit));
  const Value all = b.variable("all", literal(u32, 0));
  b.unrolled("i", 32 / unit, [&](const Value& i) {
    const Value at = b.let("at", word * (32 / unit) + i);
    b.when(at < count * (bits / unit),
           [&] { b.assign(all, all | (cast(u32, units[at]) << (i * unit))); });
  });
  b.give(all);
  return b.finish();
}

/// This thread's chunks of a tile.
class Chunks {
 public:
  Chunks(Scope& b, const PlaneParts& parts, Value step, const Value& thread,
         const std::string& prefix = "")
      : first_line(
            b.let(prefix + "first_line", cast(i32, thread / parts.plane.tile.chunks_per_line()))),
        byte(b.let(prefix + "byte",
                   cast(i32, thread % parts.plane.tile.chunks_per_line() * chunk_bytes))),
        line_step(parts.plan.threads() / parts.plane.tile.chunks_per_line()),
        b_(b),
        parts_(parts),
        tile_(parts.plane.tile),
        step_(std::move(step)) {}

  /// False in the threads that a small tile, or a line shorter than its pitch, has no chunk for.
  [[nodiscard]] Value exist() const {
    const Value yes = literal(boolean, 1);
    return (line_step > tile_.lines ? first_line < tile_.lines : yes) &&
           (tile_.line_bytes < tile_.pitch ? byte < tile_.line_bytes : yes);
  }

  void unrolled(const Builder::LoopBody& body) const {
    b_.when(exist(), [&] { b_.unrolled("i", mmagen::ceil_div(tile_.lines, line_step), body); });
  }
  /// `body(line, address)`
  void looped(const std::function<void(const Value&, const Value&)>& body) const {
    b_.when(exist(), [&] {
      b_.loop("line", {first_line, tile_.lines, line_step},
              [&](const Value& line) { body(line, address_of(line)); });
    });
  }

  [[nodiscard]] Value address_of(const Value& line) const {
    return b_.let("own", parts_.address(step_, line, byte));
  }

  /// The chunk `lines` on from the one at `address`.
  void store(const Value& address, const Value& lines,
             const std::function<Value(const Value&)>& word_at) const {
    const int words = tile_.piece_bytes() / 4;
    b_.unrolled("piece", 4 / words, [&](const Value& piece) {
      const bool is_there = words == 4 && lines.as<Literal>() != nullptr;
      std::vector arguments{is_there ? address
                                     : parts_.beside(address, lines, piece * (4 * words))};
      for (int i = 0; i < words; ++i) arguments.push_back(word_at(piece * words + i));
      b_.run(ops::store_shared(u32, words, b_.vendor), arguments);
    });
  }

  Value first_line;
  Value byte;
  int line_step;

 private:
  Scope& b_;
  const PlaneParts& parts_;
  const StagedTile& tile_;
  Value step_;
};

class Copy {
 public:
  explicit Copy(const PlaneParts& parts)
      : parts_(parts),
        plane_(parts.plane),
        b_(parts.kernel,
           {.name = "copy_" + parts.name,
            .summary = formatted(
                "Starts a step's tile of {} on its way{}. Past K it is zero.", parts.name,
                plane_.asynchronous ? ""
                                    : ": into registers if it can, else straight to its stage")}) {}

  FunctionRef build() {
    for (const Variable& each : parts_.copy_state()) state_.push_back(b_.parameter(each));
    step_ = b_.parameter("step", i32);
    locate(step_, b_.parameter("first", i32));
    plane_.asynchronous ? copy_asynchronously() : copy_through_registers();
    return b_.finish();
  }

 private:
  [[nodiscard]] bool is_packed() const { return parts_.is_padded(); }
  [[nodiscard]] bool source_is_along_k() const {
    return is_packed() || parts_.input().k_contiguous;
  }
  [[nodiscard]] int length() const { return plane_.tile.line_bytes * 8 / plane_.bits; }
  [[nodiscard]] int depth() const { return plane_.k_contiguous ? length() : plane_.tile.lines; }
  Value matrix() { return b_[parts_.name]; }
  Value stride() { return b_["ld" + parts_.name]; }
  [[nodiscard]] Value lines_left() const { return plane_.k_contiguous ? across_left_ : k_left_; }
  [[nodiscard]] Value length_left() const { return plane_.k_contiguous ? k_left_ : across_left_; }

  /// A packed matrix is padded to whole tiles.
  void locate(const Value& step, const Value& first) {
    const Value batch = b_.batch_parameter();
    const Value k_first = b_.let("k_first", step / plane_.steps_per_tile * depth());
    const Value k = is_packed() ? cast(i32, stride()) : b_["k"];
    // Negative past K. Clamped at 0 too, it gave wrong results on an H100 through nvcc 13.0.
    k_left_ = b_.let("k_left", smaller(k - k_first, depth()));
    across_left_ = is_packed() ? plane_.tile.lines
                               : b_.let(formatted("{}_left", parts_.size_name()),
                                        smaller(b_[parts_.size_name()] - first, parts_.extent()));
    const Value across = is_packed() ? first / (parts_.extent() / plane_.tile.lines) : first;
    origin_ = b_.let("origin", batch * b_["stride_" + parts_.name] +
                                   (source_is_along_k()
                                        ? across * stride() + k_first * (plane_.pairs_rows ? 2 : 1)
                                        : k_first * stride() + across));
  }

  Value offset_of(const Value& line, const Value& byte) {
    if (!plane_.pairs_rows) return bytes_of(origin_ + line * stride(), plane_.bits) + byte;
    return bytes_of(origin_, plane_.bits) +
           paired_rows::offset(line, byte, bytes_of(stride(), plane_.bits));
  }

  /// Whether whole chunks lie in memory as they do in the tile.
  Value is_aligned() {
    return source_is_along_k() == plane_.k_contiguous ? b_[parts_.name + "_aligned"] != 0
                                                      : literal(boolean, 0);
  }

  Chunks chunks() { return {b_, parts_, step_, ops::thread_index(b_.vendor)}; }
  Chunks rare_chunks() {
    return {b_, parts_, step_,
            b_.let("thread", ops::pinned(b_.vendor, ops::thread_index(b_.vendor))), "own_"};
  }

  void copy_asynchronously() {
    const Value is_inside =
        k_left_ == depth() && across_left_ == (is_packed() ? plane_.tile.lines : parts_.extent());
    const Value in_whole_bytes =
        plane_.bits < 8 && !is_packed() ? k_left_ * plane_.bits % 8 == 0 : literal(boolean, 1);
    const Chunks usual = chunks();
    b_.assign(state_[0], parts_.address(step_, usual.first_line, usual.byte));
    b_.assign(state_[1],
              matrix() + ops::opaque(b_.vendor, offset_of(usual.first_line, usual.byte)));
    const Value is_usual = b_.let("is_usual", is_aligned() && is_inside);
    b_.assign(state_[2], is_usual && usual.exist());
    b_.when(!is_usual, [&] {
      const Chunks rare = rare_chunks();
      b_.when(
          is_aligned() && in_whole_bytes, [&] { start_copies_at_edge(rare); },
          [&] { gather(rare); });
    });
  }

  void copy_through_registers() {
    const Value ends_with_a_chunk = plane_.k_contiguous
                                        ? literal(boolean, 1)
                                        : across_left_ % (8 * chunk_bytes / plane_.bits) == 0;
    const Value is_held = is_aligned() && k_left_ == depth() && ends_with_a_chunk;
    b_.assign(state_[1], is_held);
    b_.when(
        is_held.as<Literal>() != nullptr ? is_held : state_[1], [&] { load_chunks(chunks()); },
        [&] { gather(rare_chunks()); });
  }

  void start_copies_at_edge(const Chunks& chunks) {
    const Value bytes =
        b_.let("bytes", clamped(bytes_of(length_left(), plane_.bits) - chunks.byte, chunk_bytes));
    chunks.looped([&](const Value& line, const Value& address) {
      b_.run(ops::copy_async(chunk_bytes, /*zero_fills=*/true),
             {address, matrix() + offset_of(line, chunks.byte),
              select(line < lines_left(), bytes, 0)});
    });
  }

  void load_chunks(const Chunks& chunks) {
    if (!is_packed())
      b_.note("Past the edge it loads another part again, for results that are never stored.");
    const Value& held = state_[0];
    const Value byte =
        plane_.k_contiguous
            ? chunks.byte
            : select(chunks.byte < bytes_of(across_left_, plane_.bits), chunks.byte, 0);
    const Value source = b_.let("source", matrix() + (bytes_of(origin_, plane_.bits) + byte));
    chunks.unrolled([&](const Value& i) {
      const Value line = chunks.first_line + i * chunks.line_step;
      const Value inside = plane_.k_contiguous && !is_packed()
                               ? smaller(b_.let("line", line), across_left_ - 1)
                               : line;
      b_.run(ops::load_vector(u32, 4),
             {held[i * 4], held[i * 4 + 1], held[i * 4 + 2], held[i * 4 + 3],
              source + inside * bytes_of(stride(), plane_.bits)});
    });
  }

  void gather(const Chunks& chunks) {
    const bool strided = source_is_along_k() != plane_.k_contiguous;
    const FunctionRef gatherer = word_gatherer(plane_.bits, strided);
    chunks.looped([&](const Value& line, const Value& address) {
      const Value count = b_.let("count", select(line < lines_left(), length_left(), 0));
      const Value words = b_.declare(array_of("words", u32, 4, Storage::variable));
      b_.unrolled("i", 4, [&](const Value& i) {
        std::vector arguments{matrix(), origin_ + (strided ? line : line * stride()), count,
                              chunks.byte / 4 + i};
        if (strided) arguments.push_back(stride());
        b_.assign(words[i], call(gatherer, arguments));
      });
      chunks.store(address, 0, [&](const Value& i) { return words[i]; });
    });
  }

  const PlaneParts& parts_;
  const Plane& plane_;
  Scope b_;
  Value step_;
  std::vector<Value> state_;
  Value origin_;  ///< The index of the tile's first element.
  Value k_left_;
  Value across_left_;
};

}  // namespace

FunctionRef copy_values(const PlaneParts& parts) { return Copy(parts).build(); }

FunctionRef send_values(const PlaneParts& parts) {
  Scope b(parts.kernel,
          {.name = "send_" + parts.name,
           .summary = "A slice's share of a whole tile's copies, so that products hide them."});
  const Value destination = b.parameter("destination", u32);
  const Value source = b.parameter({"source", pointer_to_const(u8), Storage::variable});
  const Value is_pending = b.parameter("is_pending", boolean);
  const Value slice = b.parameter("slice", i32);
  const int line_step = parts.plan.threads() / parts.plane.tile.chunks_per_line();
  const int chunks = mmagen::ceil_div(parts.plane.tile.lines, line_step);
  const int share = mmagen::ceil_div(chunks, std::max(parts.plan.slices() - 1, 1));
  b.unrolled("i", share, [&](const Value& i) {
    const Value chunk = b.let("chunk", slice * share + i);
    b.when(chunk < chunks, [&] {
      const Value address = b.let("address", parts.beside(destination, chunk * line_step, 0));
      b.when(is_pending,
             [&] { b.run(ops::copy_async(chunk_bytes, /*zero_fills=*/false), {address, source}); });
      b.assign(source, source + bytes_of(b["ld" + parts.name] * line_step, parts.plane.bits));
    });
  });
  return b.finish();
}

FunctionRef deliver_values(const PlaneParts& parts) {
  Scope b(parts.kernel, {.name = "deliver_" + parts.name});
  const Value held = read_only(b, parts.held());
  const Chunks chunks(b, parts, b.parameter("step", i32), ops::thread_index(b.vendor));
  const Value own = chunks.address_of(chunks.first_line);
  chunks.unrolled([&](const Value& i) {
    chunks.store(own, i * chunks.line_step, [&](const Value& word) { return held[i * 4 + word]; });
  });
  return b.finish();
}

}  // namespace mmagen::kernels
