#include "kernels/pack/realign_kernel.hpp"

#include "ir/ops/memory.hpp"
#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/host/launching.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

constexpr int word_bytes = 4;
constexpr int chunk_bytes = Gemm::vector_bytes;
constexpr int chunk_words = chunk_bytes / word_bytes;
constexpr int line_alignment = RealignPlan::line_alignment;
/// A transposing CTA reads this many words of each source line, and writes 128 bytes of each
/// line.
constexpr int tile_words = 32;

Value is_multiple(const Value& pointer, int bytes) { return cast(u64, pointer) % bytes == 0; }

Scalar unsigned_of(int bytes) {
  return std::map<int, Scalar>{{1, u8}, {2, u16}, {4, u32}}.at(bytes);
}

/// Fills zeroed `words` from `source` by loads of `width` bytes, of which `left` bytes exist.
void load_pieces(Builder& b, const Value& words, const Value& source, int width,
                 const Value& left = {}) {
  b.unrolled("i", chunk_bytes / width, [&](const Value& i) {
    b.when(left ? i * width < left : literal(boolean, 1), [&] {
      if (width >= word_bytes) {
        const int count = width / word_bytes;
        std::vector<Value> arguments = elements_of(words, i * count, count);
        arguments.push_back(source + i * width);
        b.run(ops::load_vector(u32, count), arguments);
        return;
      }
      const int in_word = word_bytes / width;
      const Value piece = cast(u32, cast(pointer_to_const(unsigned_of(width)), source)[i]);
      b.assign(words[i / in_word], words[i / in_word] | piece << (i % in_word * (8 * width)));
    });
  });
}

FunctionRef load_chunk(int element_bytes) {
  Builder b({.name = "load_any_chunk",
             .summary = "16 bytes, or the `left` that there are, by the widest loads that fit."});
  const Value words = b.parameter(array_of("words", u32, chunk_words, Storage::variable));
  const Value source = b.parameter("source", pointer_to_const(u8));
  const Value left = b.parameter("left", i64);
  b.when(left < chunk_bytes, [&] {
    load_pieces(b, words, source, element_bytes, left);
    b.give();
  });
  for (int width = chunk_bytes; width > element_bytes; width /= 2) {
    b.when(is_multiple(source, width), [&] {
      load_pieces(b, words, source, width);
      b.give();
    });
  }
  load_pieces(b, words, source, element_bytes);
  return b.finish();
}

/// A function by which one CTA does its share of one matrix.
struct Share {
  Share(const InputCopy& copy, std::string name, std::string summary)
      : b({.name = std::move(name), .summary = std::move(summary)}), shape(copy, 0, 0) {
    shape.lines = b.parameter("lines", i32);
    shape.length = b.parameter("length", i32);
    pitch = b.let("pitch", shape.pitch());
  }

  void store(const Value& offset, std::vector<Value> words) {
    words.insert(words.begin(), to + offset);
    b.run(ops::store_vector(u32, chunk_words), words);
  }

  Builder b;
  Value to = b.parameter("to", pointer_to(u8));
  Value from = b.parameter("from", pointer_to_const(u8));
  Value ld_bytes = b.parameter("ld_bytes", i64);
  Value cta = b.parameter("cta", u32);
  CopyShape shape;
  Value pitch;
};

FunctionRef copy_lines(const InputCopy& copy) {
  Share share(copy, "copy_lines", "A thread moves 16 bytes.");
  Builder& b = share.b;
  const CopyShape& shape = share.shape;
  const Value chunks = b.let("line_chunks", cast(u32, share.pitch / chunk_bytes));
  const Value index =
      b.let("index", share.cta * helper_threads + ops::thread_index(Vendor::nvidia));
  const Value line = b.let("line", cast(i32, index / chunks));
  const Value first = b.let("first", cast(i64, index % chunks) * chunk_bytes);
  const Value left = b.let("left", cast(i64, shape.length) * shape.element_bytes - first);
  b.when(line >= shape.lines || left <= 0, [&] { b.give(); });
  const Value words = b.declare(array_of("words", u32, chunk_words, Storage::variable), 0);
  b.run(load_chunk(shape.element_bytes), {words, share.from + line * share.ld_bytes + first, left});
  share.store(cast(i64, index) * chunk_bytes, elements_of(words, 0, chunk_words));
  return b.finish();
}

FunctionRef transpose_bytes() {
  Builder b({.name = "transpose_bytes", .summary = "Four words as a 4 x 4 matrix of bytes."});
  std::vector<Value> rows;
  for (const char* name : {"x", "y", "z", "w"})
    rows.push_back(b.parameter({name, u32, Storage::variable}));
  const auto pick = [](const Value& low, const Value& high, std::array<int, 4> picks) {
    return ops::permute_bytes(Vendor::nvidia, low, high, picks);
  };
  const std::array halves{b.let("xy_low", pick(rows[0], rows[1], {0, 4, 1, 5})),
                          b.let("zw_low", pick(rows[2], rows[3], {0, 4, 1, 5})),
                          b.let("xy_high", pick(rows[0], rows[1], {2, 6, 3, 7})),
                          b.let("zw_high", pick(rows[2], rows[3], {2, 6, 3, 7}))};
  for (std::size_t i = 0; i < rows.size(); i += 2) {
    b.assign(rows[i], pick(halves.at(i), halves.at(i + 1), {0, 1, 4, 5}));
    b.assign(rows[i + 1], pick(halves.at(i), halves.at(i + 1), {2, 3, 6, 7}));
  }
  return b.finish();
}

/// Word i is from source line i, of which `depth` exist. Each has `lines` elements from there on.
void load_column(Share& share, const Value& words, const Value& source, const Value& depth,
                 const Value& lines) {
  Builder& b = share.b;
  const int count = words.variable()->count;
  const auto each_word = [&](bool checks, const Builder::LoopBody& load) {
    b.unrolled("i", count, [&](const Value& i) {
      b.when(checks ? i < depth : literal(boolean, 1), [&] { load(i); });
    });
  };
  const auto whole_word = [&](const Value& i) {
    b.run(ops::load_vector(u32, 1), {words[i], source + i * share.ld_bytes});
  };
  const auto its_bytes = [&](const Value& i) {
    b.unrolled("j", word_bytes, [&](const Value& j) {
      const Value byte = cast(u32, source[i * share.ld_bytes + j]);
      b.when(j < lines, [&] { b.assign(words[i], words[i] | byte << (j * 8)); });
    });
  };
  if (share.shape.element_bytes == word_bytes) return each_word(true, whole_word);
  b.when(
      depth >= count && lines >= word_bytes && is_multiple(source, word_bytes) &&
          share.ld_bytes % word_bytes == 0,
      [&] { each_word(false, whole_word); }, [&] { each_word(true, its_bytes); });
}

FunctionRef transpose_lines(const InputCopy& copy) {
  Share share(copy, "transpose_lines",
              "A thread turns a column of words into 16 bytes of each line that they hold. A warp "
              "reads runs of 32 bytes and writes runs of 64, so it uses whole sectors.");
  Builder& b = share.b;
  const CopyShape& shape = share.shape;
  const int word_lines = word_bytes / shape.element_bytes;
  const int chunk_elements = chunk_bytes / shape.element_bytes;
  const Value thread = b.let("thread", ops::thread_index(Vendor::nvidia));
  const Value tiles = b.let("line_tiles", cast(u32, share.pitch / line_alignment));
  const Value word =
      b.let("word", cast(i32, share.cta / tiles * tile_words + thread / 32 % 4 * 8 + thread % 8));
  const Value chunk =
      b.let("chunk", cast(i32, share.cta % tiles * 8 + thread / 128 * 4 + thread / 8 % 4));
  const Value lines = b.let("lines_left", shape.lines - word * word_lines);
  const Value depth = b.let("depth_left", shape.length - chunk * chunk_elements);
  b.when(lines <= 0 || depth <= 0, [&] { b.give(); });
  const Value source = b.let("source", share.from + chunk * chunk_elements * share.ld_bytes +
                                           cast(i64, word) * word_bytes);
  const Value words = b.declare(array_of("words", u32, chunk_elements, Storage::variable), 0);
  load_column(share, words, source, depth, lines);
  if (word_lines > 1) {
    b.unrolled("i", chunk_words, [&](const Value& i) {
      b.run(transpose_bytes(), elements_of(words, i * word_lines, word_lines));
    });
  }
  b.unrolled("j", word_lines, [&](const Value& j) {
    std::vector<Value> of_line(chunk_words);
    for (int i = 0; Value& each : of_line) each = words[j + word_lines * i++];
    b.when(word_lines == 1 ? literal(boolean, 1) : j < lines, [&] {
      share.store((word * word_lines + j) * share.pitch + cast(i64, chunk) * chunk_bytes, of_line);
    });
  });
  return b.finish();
}

void copy_input(Scope& b, const CopyArguments& own, Value cta) {
  const InputCopy& copy = own.copy;
  const InputArguments& input = b.args.input(copy.input.role);
  const CopyShape shape(copy, input.extent, b.args.k);
  Value to = own.destination;
  Value from = input.matrix.data;
  if (b.args.has_batches()) {
    const Value ctas = b.let("matrix_ctas", cast(u32, shape.ctas()));
    const Value batch = b.let("batch", cast(i64, cta / ctas));
    to = to + batch * shape.lines * shape.pitch();
    from = from + batch * input.matrix.stride * shape.element_bytes;
    cta = cta % ctas;
  }
  b.run(copy.transposes ? transpose_lines(copy) : copy_lines(copy),
        {to, from, input.matrix.ld * shape.element_bytes, cta, shape.lines, shape.length});
}

}  // namespace

CopyShape::CopyShape(const InputCopy& copy, const Value& across, const Value& depth)
    : transposes(copy.transposes), element_bytes(bits_of(copy.input.type) / 8) {
  const bool along_k = transposes || copy.input.k_contiguous;
  lines = along_k ? across : depth;
  length = along_k ? depth : across;
}

Value CopyShape::pitch() const {
  Builder b({.name = "copy_pitch", .side = Side::both, .result = i64});
  b.give(ceil_div(b.parameter("length", i64) * element_bytes, line_alignment) * line_alignment);
  return call(b.finish(), {length});
}

Value CopyShape::ctas() const {
  Builder b({.name = transposes ? "ctas_to_transpose" : "ctas_to_copy",
             .side = Side::both,
             .result = i64});
  const Value count = b.parameter("lines", i64);
  const Value bytes = b.parameter("pitch", i64);
  const int tile_lines = tile_words * word_bytes / element_bytes;
  b.give(transposes ? bytes / line_alignment * ceil_div(count, tile_lines)
                    : ceil_div(bytes / chunk_bytes * count, helper_threads));
  return call(b.finish(), {lines, pitch()});
}

FunctionRef realign_kernel(std::string name, const KernelContext& context,
                           const std::vector<CopyArguments>& copies) {
  Scope b(context, {.name = std::move(name),
                    .summary = "Copies inputs that TMA cannot address into the workspace.",
                    .side = Side::kernel,
                    .launch = {.threads = helper_threads}});
  b.run(ops::pdl_wait());
  b.run(ops::pdl_trigger());
  const Value cta = b.let("cta", ops::block_index(Vendor::nvidia));
  const auto copy_first = [&] { copy_input(b, copies.front(), cta); };
  if (copies.size() == 1) {
    copy_first();
  } else {
    const Value before = copies.front().ctas;
    b.when(cta < before, copy_first, [&] { copy_input(b, copies.back(), cta - before); });
  }
  return b.finish();
}

}  // namespace mmagen::kernels
