#include "kernels/gemm/epilogue.hpp"

#include <numeric>

#include "ir/ops/memory.hpp"
#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/digits.hpp"
#include "kernels/gemm/numbers.hpp"
#include "kernels/gemm/result_scales.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

Variable as_parameter(Variable array, std::string name) {
  array.name = std::move(name);
  array.storage = Storage::value;
  return array;
}

TilePlace place_parameters(Scope& b) {
  return {b.parameter("row", i32), b.parameter("col", i32), b.batch_parameter()};
}

/// The slots at the start of `layout` that lie side by side along `step`, up to `most`.
int run_of(const Layout& layout, Position step, int most) {
  const Digit first = layout.simplified().slot.front();
  return first.step == step ? std::min(first.radix, most) : 1;
}

void store_together(Scope& b, const Target& target, Element type, const Value& place,
                    const std::vector<Value>& numbers) {
  std::vector<Value> arguments{place};
  const int count = static_cast<int>(numbers.size());
  const int per_word = std::clamp(32 / bits_of(type), 1, count);
  for (auto first = numbers.begin(); first != numbers.end(); first += per_word) {
    arguments.push_back(per_word == 1 ? stored_as(target, type, *first)
                                      : packed_as(target, type, {first, first + per_word}));
  }
  if (count == 2 && bits_of(type) == 8) arguments.back() = cast(u16, arguments.back());
  b.run(ops::store_vector(arguments.back().type().scalar, count / per_word), arguments);
}

/// Where four lanes each have one word of a line in four instructions, they can trade so that each
/// has 16 adjacent bytes. Gives the slots from one of those instructions to the next, or 0.
int slots_between_traded(const Layout& layout, Position (*along)(int), int run) {
  if (layout.lane.front() != Digit{4, along(run)}) return 0;
  int below = 1;
  for (const Digit& digit : layout.slot) {
    if (digit.step == along(4 * run) && digit.radix % 4 == 0) return below;
    below *= digit.radix;
  }
  return 0;
}

FunctionRef quad_transposer(const Target& target) {
  Builder b({.name = "trade_words", .summary = "Four lanes transpose their four words."});
  const Value words = b.parameter(array_of("words", u32, 4, Storage::variable));
  const Value lane = b.parameter("lane", u32);
  for (const int bit : {1, 2}) {
    const Value is_upper = b.let(formatted("has_{}", bit), (lane & bit) != 0);
    b.unrolled("pair", 2, [&](const Value& pair) {
      const Value low = words[pair * (3 - bit)];
      const Value high = words[pair * (3 - bit) + bit];
      const Value got =
          b.let("got", ops::shuffle_xor(target, 32, select(is_upper, low, high), bit));
      b.assign(low, select(is_upper, got, low));
      b.assign(high, select(is_upper, high, got));
    });
  }
  return b.finish();
}

}  // namespace

TilePlace GemmEpilogue::of_lane(const TilePlace& warp, const Value& lane) const {
  const auto along = [&](int Position::* axis) {
    return cast(i32, walk(layout_.lane, lane, axis));
  };
  return {warp.row + along(&Position::row), warp.col + along(&Position::col), warp.batch};
}

Value GemmEpilogue::index_in(Scope& b, std::string_view matrix, const TilePlace& place) const {
  const bool by_rows = gemm_.layout_d == Order::row;
  return place.batch * b[formatted("stride_{}", matrix)] +
         (by_rows ? place.row : place.col) * b[formatted("ld{}", matrix)] +
         (by_rows ? place.col : place.row);
}

Value GemmEpilogue::accumulator_at(const Value& acc, const Value& slot) const {
  const int per_register = layout_.slots() / acc.variable()->count;
  const Value bits = per_register == 1 ? acc[slot] : acc[slot / 2] >> (slot % 2 * 16);
  return number_from(parts_.target, gemm_.sums_type(), bits, gemm_.arithmetic());
}

bool GemmEpilogue::needs_place() const {
  return gemm_.options.epilogue.beta || gemm_.options.epilogue.bias || gemm_.scales_results();
}

FunctionRef GemmEpilogue::make_finish(const Variable& accumulators, const Variable* excess) const {
  const Epilogue& epilogue = gemm_.options.epilogue;
  const Element arithmetic = gemm_.arithmetic();
  const bool loads = epilogue.beta || epilogue.bias;
  Scope b(parts_,
          {.name = "finish",
           .summary = needs_place() ? "The epilogue's arithmetic. Past an edge of D it reads the "
                                      "last row or column, for a result that is never stored."
                                    : "The epilogue's arithmetic."});
  const Value results =
      b.parameter(array_of("results", storage_for(arithmetic), layout_.slots(), Storage::output));
  const Value acc = b.parameter(as_parameter(accumulators, "acc"));
  const Value left_over =
      excess == nullptr ? Value()
                        : b.parameter(array_of("excess", f32, excess->count, Storage::output));
  const TilePlace first = needs_place() ? place_parameters(b) : TilePlace{};
  const auto each = [&](const std::function<Value(const Value&)>& value) {
    b.unrolled("i", layout_.slots(), [&](const Value& i) { b.assign(results[i], value(i)); });
  };
  const auto inside = [&](const TilePlace& origin, const Value& slot) {
    const auto along = [&](const Value& start, int Position::* axis, const char* size) {
      return smaller(start + walk(layout_.slot, slot, axis), b[size] - 1);
    };
    return TilePlace{along(origin.row, &Position::row, "m"), along(origin.col, &Position::col, "n"),
                     origin.batch};
  };
  const auto load = [&](const char* matrix, const Value& index) {
    return number_from(parts_.target, gemm_.c, b[matrix][index], arithmetic);
  };
  const ResultScales scales(b, parts_, gemm_, layout_, first, excess != nullptr);
  each([&](const Value& i) {
    const Value sum = accumulator_at(acc, i);
    return left_over ? scales.without_excess(i, sum) : scales.applied(i, sum);
  });
  if (left_over)
    b.unrolled("i", excess->count,
               [&](const Value& i) { b.assign(left_over[i], scales.excess(i)); });
  const auto activate = [&](const Value& i) {
    return activated(b.vendor, epilogue.activation, results[i]);
  };
  if (!loads) {
    if (epilogue.activation != Activation::none) each(activate);
    return b.finish();
  }
  b.note("In groups, so that the loads in flight take few registers.");
  const int group_size = std::gcd(layout_.slots(), 16);
  b.unrolled("group", layout_.slots() / group_size, [&](const Value& group) {
    const TilePlace own{b.let("own_row", ops::pinned(b.vendor, first.row)),
                        b.let("own_col", ops::pinned(b.vendor, first.col)), first.batch};
    const auto each_in_group = [&](const std::function<Value(const Value&)>& value) {
      b.unrolled("j", group_size, [&](const Value& j) {
        const Value i = b.let("i", group * group_size + j);
        b.assign(results[i], value(i));
      });
    };
    const auto add_c = [&](const Value& i) {
      const TilePlace place = inside(own, i);
      const Value index =
          index_in(b, "c", {b.let("its_row", place.row), b.let("its_col", place.col), place.batch});
      return plus(results[i], times(b["beta"], load("c", index)));
    };
    const auto add_bias = [&](const Value& i) {
      return plus(results[i],
                  load("bias", b.let("along_n", gemm_.is_transposed() ? inside(own, i).row
                                                                      : inside(own, i).col)));
    };
    b.when(own.row < b["m"], [&] {
      if (epilogue.beta)
        b.when(b["beta"] != cast(storage_for(arithmetic), 0), [&] { each_in_group(add_c); });
      if (epilogue.bias) each_in_group(add_bias);
      if (epilogue.activation != Activation::none) each_in_group(activate);
    });
  });
  return b.finish();
}

Value GemmEpilogue::finish(Scope& b, const Value& acc, const TilePlace& lane, std::string name,
                           const Value& excess) const {
  if (gemm_.sums_are_results()) return acc;
  const Value results = b.declare(array_of(std::move(name), storage_for(gemm_.arithmetic()),
                                           layout_.slots(), Storage::variable));
  std::vector arguments{results, acc};
  if (excess) arguments.push_back(excess);
  if (needs_place()) {
    arguments.insert(arguments.end(), {lane.row, lane.col});
    arguments = b.with_batch(arguments, lane.batch);
  }
  b.run_with(make_finish(*acc.variable(), excess ? excess.variable() : nullptr), arguments);
  return results;
}

void GemmEpilogue::store_traded(Scope& b, const Value& results, const Value& corner,
                                const Value& lane, int run, int apart) const {
  b.note("Stores of 16 bytes fill whole sectors of the cache.");
  b.unrolled("chunk", layout_.slots() / (4 * run), [&](const Value& chunk) {
    const Value slot =
        b.let("slot", chunk % (apart / run) * run + chunk / (apart / run) * (4 * apart));
    const Value words = b.declare(array_of("words", u32, 4, Storage::variable));
    b.unrolled("i", 4, [&](const Value& i) {
      b.assign(words[i],
               packed_as(parts_.target, gemm_.d, elements_of(results, slot + i * apart, run)));
    });
    b.run(quad_transposer(parts_.target), {words, lane});
    const TilePlace offset{b.let("down", walk(layout_.slot, slot, &Position::row)),
                           b.let("across", walk(layout_.slot, slot, &Position::col)), 0};
    b.run(ops::store_vector(u32, 4),
          {corner + index_in(b, "d", offset), words[0], words[1], words[2], words[3]});
  });
}

FunctionRef GemmEpilogue::make_store(const Variable& finished) const {
  Scope b(parts_, {.name = "store_results",
                   .summary = "Each lane rounds its results and stores those that lie inside D."});
  const Value results = b.parameter(as_parameter(finished, "results"));
  const TilePlace first = place_parameters(b);
  const Value corner = b.let("corner", b["d"] + index_in(b, "d", first));
  const Value rows_left = b.let("rows_left", b["m"] - first.row);
  const Value cols_left = b.let("cols_left", b["n"] - first.col);
  const bool by_rows = gemm_.layout_d == Order::row;
  const int run =
      run_of(layout_, by_rows ? cols(1) : rows(1), 8 * Gemm::vector_bytes / bits_of(gemm_.d));
  const auto for_each_run =
      [&](const std::function<void(const Value&, const TilePlace&, const Value&)>& body) {
        b.unrolled("run", layout_.slots() / run, [&](const Value& index) {
          const Value slot = b.let("slot", index * run);
          const TilePlace offset{b.let("down", walk(layout_.slot, slot, &Position::row)),
                                 b.let("across", walk(layout_.slot, slot, &Position::col)), 0};
          body(slot, offset, b.let("place", corner + index_in(b, "d", offset)));
        });
      };
  const auto store_whole = [&](const Value& slot, const TilePlace& /*offset*/, const Value& place) {
    store_together(b, parts_.target, gemm_.d, place, elements_of(results, slot, run));
  };
  const auto store_inside = [&](const Value& slot, const TilePlace& offset, const Value& place) {
    b.unrolled("i", run, [&](const Value& i) {
      b.when(
          offset.row + (by_rows ? 0 : i) < rows_left && offset.col + (by_rows ? i : 0) < cols_left,
          [&] { b.assign(place[i], stored_as(parts_.target, gemm_.d, results[slot + i])); });
    });
  };
  const int apart = run * bits_of(gemm_.d) == 32 && run > 1
                        ? slots_between_traded(layout_, by_rows ? cols : rows, run)
                        : 0;
  const Value lane = b.let("lane", ops::thread_index(b.vendor) % layout_.lanes());
  const TilePlace in_warp = of_lane({0, 0, 0}, lane);
  const Value is_aligned = run == 1 ? literal(boolean, 1) : b["d_aligned"] != 0;
  const Value warp_is_inside =
      b.let("warp_is_inside", rows_left + in_warp.row >= layout_.extent().row &&
                                  cols_left + in_warp.col >= layout_.extent().col);
  b.when(
      is_aligned && warp_is_inside,
      [&] {
        apart == 0 ? for_each_run(store_whole)
                   : store_traded(b, results, corner + lane % 4 * (3 * run), lane, run, apart);
      },
      [&] { for_each_run(store_inside); });
  return b.finish();
}

void GemmEpilogue::store(Scope& b, const Value& results, const TilePlace& lane) const {
  b.run_with(make_store(*results.variable()),
             b.with_batch({results, lane.row, lane.col}, lane.batch));
}

}  // namespace mmagen::kernels
