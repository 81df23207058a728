// A tile from global to shared memory by cp.async.
#include "ir/ops/memory.hpp"
#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/load/tile_source.hpp"
#include "support/arithmetic.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

class CpAsyncCopy : public Copy {
 public:
  CpAsyncCopy(Scope& b, const CopyParts& parts) : b_(b), parts_(parts) {}

  void begin(const Value& k_block) override { parts_.run_begin(b_, begin_, state(), k_block); }
  [[nodiscard]] Value is_steady() const override { return is_interior_; }
  void advance(const Value& k_block) override {
    b_.run_closure(make_advance(), {destination_, source_, k_block});
  }
  void send(const Value& k_step) override {
    std::vector<Value> arguments = state();
    arguments.insert(arguments.end(), {next_, k_step});
    b_.run_closure(send_, arguments);
  }

 private:
  [[nodiscard]] std::vector<Value> state() const {
    std::vector all{destination_, source_, is_interior_};
    if (lines_left_) all.push_back(lines_left_);
    return all;
  }

  [[nodiscard]] FunctionRef make_begin() const {
    Scope b(b_.context, {.name = "copy_" + name_,
                         .summary = formatted("Prepares the copy of a k-block's tile of {}, or "
                                              "makes all of it at an edge. Past K it is zero.",
                                              name_)});
    const Value destination = b.parameter(*destination_.variable());
    const Value source = b.parameter(*source_.variable());
    const Value is_interior = b.parameter(*is_interior_.variable());
    const Value lines_left = lines_left_ ? b.parameter(*lines_left_.variable()) : Value();
    const TileSource tile(b, parts_);
    const int bits = tile.operand.bits;
    const Value in_whole_bytes =
        bits < 8 && !parts_.plan.is_padded() ? tile.k_left * bits % 8 == 0 : literal(boolean, 1);
    const Chunks own = tile.rare_chunks();
    b.assign(destination, parts_.ring.address(tile.k_block, own.first_line, own.byte));
    b.assign(source, tile.matrix.data +
                         tile.offset_of(lines_in_memory(b, parts_, own.first_line), own.byte));
    if (lines_left) b.assign(lines_left, tile.across_left - own.first_line);
    b.assign(is_interior,
             tile.is_aligned() && (lines_left ? tile.has_whole_k() : tile.is_inside()));
    b.note("The main loop reads ahead into the first k-block past K, and into no later one.");
    b.when(!is_interior && tile.k_left > -tile.depth(), [&] {
      b.when(
          tile.is_aligned() && in_whole_bytes && tile.has_whole_starts(),
          [&] { copy_at_edge(b, tile, own); }, [&] { tile.gather(own); });
    });
    return b.finish();
  }

  static void copy_at_edge(Scope& b, const TileSource& tile, const Chunks& chunks) {
    const Value bytes = b.let(
        "bytes",
        clamped(bytes_of(tile.length_left(), tile.operand.bits) - chunks.byte, Chunks::bytes));
    chunks.looped([&](const Value& line, const Value& address) {
      const TileSource::Line found = tile.line_at(line);
      b.run(ops::copy_async(Chunks::bytes, /*zero_fills=*/true),
            {address, tile.matrix.data + tile.offset_of(found.in_memory, chunks.byte),
             select(found.exists, bytes, 0)});
    });
  }

  [[nodiscard]] FunctionRef make_advance() const {
    Scope b(b_.context, {.name = "advance_" + name_});
    const Value destination = b.parameter(*destination_.variable());
    const Value source = b.parameter(*source_.variable());
    const Value k_block = b.parameter("k_block", i32);
    const CopyPlan& plan = parts_.plan;
    const StagedOperand& operand = parts_.ring.operand;
    const Chunks own(b, parts_, k_block, ops::thread_index(b.vendor));
    b.assign(destination, parts_.ring.address(k_block, own.first_line, own.byte));
    const Value step =
        operand.k_contiguous
            ? operand.tile.line_bytes * (plan.pairs_rows ? 2 : 1)
            : bytes_of(b.args.matrix(plan.matrix).ld * operand.tile.lines, operand.bits);
    b.assign(source, source + select(k_block % plan.k_blocks_per_tile == 0, step, 0));
    return b.finish();
  }

  [[nodiscard]] FunctionRef make_send() const {
    Scope b(
        b_.context,
        {.name = "send_" + name_,
         .summary = "One k-step's share of a tile's cp.async, so that the products hide them."});
    const Value destination = b.parameter("destination", u32);
    const Value source = b.parameter("source", pointer_to_const(u8));
    const Value is_interior = b.parameter("is_interior", boolean);
    const Value lines_left = lines_left_ ? b.parameter("lines_left", i32) : Value();
    const Value next = b.parameter({"next", pointer_to_const(u8), Storage::variable});
    const Value k_step = b.parameter("k_step", i32);
    b.when(k_step == 0, [&] { b.assign(next, source); });
    const int line_step = Chunks::line_step(parts_);
    const int chunks = Chunks::count(parts_);
    const int share = mmagen::ceil_div(chunks, std::max(parts_.plan.k_steps - 1, 1));
    const Value is_pending = b.let(
        "is_pending", is_interior && Chunks(b, parts_, 0, ops::thread_index(b.vendor)).exist());
    b.unrolled("i", share, [&](const Value& i) {
      const Value chunk = b.let("chunk", k_step * share + i);
      b.when(chunk < chunks, [&] {
        const Value address =
            b.let("address", parts_.ring.beside(destination, chunk * line_step, 0));
        b.when(is_pending, [&] {
          std::vector arguments{address, next};
          if (lines_left)
            arguments.push_back(select(chunk * line_step < lines_left, Chunks::bytes, 0));
          b.run(ops::copy_async(Chunks::bytes, /*zero_fills=*/static_cast<bool>(lines_left)),
                arguments);
        });
        b.assign(next, next + bytes_of(b.args.matrix(parts_.plan.matrix).ld *
                                           lines_in_memory(b, parts_, line_step),
                                       parts_.ring.operand.bits));
      });
    });
    return b.finish();
  }

  Scope& b_;
  CopyParts parts_;
  const std::string& name_ = parts_.ring.name;
  Value destination_ = b_.declare({name_ + "_destination", u32, Storage::variable});
  Value source_ = b_.declare({name_ + "_source", pointer_to_const(u8), Storage::variable});
  Value next_ = b_.declare({name_ + "_next_chunk", pointer_to_const(u8), Storage::variable});
  Value is_interior_ = b_.declare({name_ + "_is_interior", boolean, Storage::variable});
  /// From the thread's first line on.
  Value lines_left_ = parts_.plan.masks_lines
                          ? b_.declare({name_ + "_lines_left", i32, Storage::variable})
                          : Value();
  FunctionRef begin_ = make_begin();
  FunctionRef send_ = make_send();
};

}  // namespace

std::unique_ptr<Copy> cp_async_copy(Scope& b, const CopyParts& parts) {
  return std::make_unique<CpAsyncCopy>(b, parts);
}

}  // namespace mmagen::kernels
