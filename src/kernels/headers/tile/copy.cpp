#include "kernels/headers/tile/copy.hpp"

#include "catalog/features.hpp"
#include "ir/ops/memory.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/digits.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

bool copies_asynchronously(const Target& target) { return supports(target, Feature::cp_async); }

Value in_bytes(const Value& elements, Element type) {
  const int bits = bits_of(type);
  return bits < 8 ? elements / (8 / bits) : elements * (bits / 8);
}

FragmentRef tile_type(const StagedMatrix& matrix, Role role) {
  const Operand operand{.type = matrix.type,
                        .rows = matrix.rows,
                        .cols = matrix.cols,
                        .place = Place::shared,
                        .tile = matrix.tile};
  return std::make_shared<Fragment>(
      Fragment{.name = formatted("{}_tile", role),
               .operand = operand,
               .identity = formatted("{}_tile_{}_{}", role, matrix.order, matrix.type)});
}

FunctionRef offset_function(const StagedMatrix& matrix, Role role) {
  Builder b({.name = formatted("{}_offset", role),
             .summary = formatted("Which byte of {}_tile holds an element.", role),
             .side = Side::both,
             .result = u32});
  const Value row = cast(u32, b.parameter("row", i32));
  const Value col = cast(u32, b.parameter("col", i32));
  const Value line = b.let("line", matrix.order == Order::row ? row : col);
  const Value byte = b.let("byte", in_bytes(matrix.order == Order::row ? col : row, matrix.type));
  b.give(matrix.tile.offset(line, byte));
  return b.finish();
}

/// Each thread moves a chunk of a line; together they move several lines of a panel in each round.
class Copy {
 public:
  Copy(const TilePlan& plan, const StagedMatrix& matrix, const SharedTileApi& api,
       Direction direction, bool bounded)
      : plan_(plan),
        matrix_(matrix),
        api_(api),
        inward_(direction == Direction::load),
        bounded_(bounded),
        vendor_(plan.target().vendor()),
        chunk_(matrix.tile.piece_bytes()),
        storage_(storage_for(matrix.type)),
        b_({.name = inward_ ? "copy_async" : "store", .summary = summary()}) {}

  FunctionRef build() {
    const Value whole =
        b_.parameter(fragment_of("tile", api_.type, inward_ ? Storage::variable : Storage::value));
    memory_ = b_.parameter("memory", (inward_ ? pointer_to_const : pointer_to)(storage_));
    const Value stride = b_.parameter("stride", i64);
    const Value rows = bounded_ ? b_.parameter("rows", i32) : Value(matrix_.rows);
    const Value cols = bounded_ ? b_.parameter("cols", i32) : Value(matrix_.cols);
    const bool by_rows = matrix_.order == Order::row;
    const int per_line = tile_.width / chunk_;
    const int lines_per_round = plan_.block_threads() / per_line;

    if (is_rolled()) {
      b_.when(rows >= matrix_.rows && cols >= matrix_.cols, [&] {
        b_.run(inward_ ? api_.copy_in : api_.copy_out, {whole, memory_, stride});
        b_.give();
      });
    }
    const Value thread = b_.let("thread", thread_in_staging());
    const Value line = b_.let("own_line", thread / per_line);
    const Value along = b_.let("own_start", thread % per_line * elements_in(chunk_));
    const Value own = b_.let("own", offset(line, along));
    const Value first = b_.let("first", index_of(line * stride + along));
    repeat("round", mmagen::ceil_div(tile_.lines, lines_per_round), [&](const Value& round) {
      const Value skipped = round * lines_per_round;
      const Value in_tile = tile_.lines % lines_per_round == 0 ? 1 : line + skipped < tile_.lines;
      b_.when(in_tile, [&] {
        repeat("panel", tile_.panels(), [&](const Value& panel) {
          const Value start = panel * elements_in(tile_.width);
          address_ = b_.let(
              "address", swizzled_address(ops::shared_address(whole), own, offset(skipped, start)));
          index_ = b_.let("index", first + index_of(skipped * stride + start));
          if (!bounded_) {
            move_whole();
            return;
          }
          const Value left = select(line + skipped < (by_rows ? rows : cols),
                                    (by_rows ? cols : rows) - along - start, 0);
          move_part(b_.let("left", left));
        });
      });
    });
    return b_.finish();
  }

 private:
  [[nodiscard]] std::string summary() const {
    if (bounded_)
      return formatted("The same for the first `rows` x `cols` elements{}.",
                       inward_ ? "; the others become zero" : "");
    return formatted(
        "Copies a {} x {} {}-major matrix {} a tile, by {} threads. `memory` and the stride must "
        "be aligned to {} bytes.",
        matrix_.rows, matrix_.cols, matrix_.order == Order::row ? "row" : "column",
        inward_ ? "into" : "out of", plan_.block_threads(), chunk_);
  }

  [[nodiscard]] bool is_asynchronous() const {
    return inward_ && copies_asynchronously(plan_.target());
  }
  /// Without cp.async's zero fill, a copy at a matrix's edge has too much code to unroll.
  [[nodiscard]] bool is_rolled() const { return bounded_ && !is_asynchronous(); }

  void repeat(const std::string& counter, int count, const Builder::LoopBody& body) {
    if (is_rolled() && count > 1) {
      b_.loop(counter, {.end = count}, body);
    } else {
      b_.unrolled(counter, count, body);
    }
  }

  [[nodiscard]] Value thread_in_staging() const {
    if (plan_.staging.warps == 1) return own_lane(vendor_, plan_.wave());
    return cast(i32, ops::thread_index(vendor_) % plan_.block_threads());
  }

  [[nodiscard]] int elements_in(int bytes) const { return 8 * bytes / bits_of(matrix_.type); }
  [[nodiscard]] int per_place() const { return elements_in(bits_of(storage_) / 8); }
  [[nodiscard]] Value index_of(const Value& elements) const { return elements / per_place(); }

  [[nodiscard]] Value offset(const Value& line, const Value& along) const {
    return call(api_.offset,
                matrix_.order == Order::row ? std::vector{line, along} : std::vector{along, line});
  }

  void move_whole() {
    if (is_asynchronous()) {
      b_.run(ops::copy_async(chunk_, /*zero_fills=*/false), {address_, memory_ + index_});
      return;
    }
    const int count = chunk_ / 4;
    const Value words = b_.declare(array_of("words", u32, count, Storage::variable));
    const auto with = [&](const Value& address, bool first) {
      std::vector<Value> arguments;
      arguments.reserve(static_cast<std::size_t>(count) + 1);
      for (int i = 0; i < count; ++i) arguments.push_back(words[i]);
      arguments.insert(first ? arguments.begin() : arguments.end(), address);
      return arguments;
    };
    if (inward_) {
      b_.run(ops::load_vector(u32, count), with(memory_ + index_, false));
      b_.run(ops::store_shared(u32, count, vendor_), with(address_, true));
    } else {
      b_.run(ops::load_shared_vector(u32, count, vendor_), with(address_, false));
      b_.run(ops::store_vector(u32, count), with(memory_ + index_, true));
    }
  }

  /// `left` elements of the line, from the chunk's start on, are inside the matrix.
  void move_part(const Value& left) {
    const int elements = elements_in(chunk_);
    if (is_asynchronous()) {
      const Value present = b_.let("present", select(left < 0, 0, left));
      b_.run(ops::copy_async(chunk_, /*zero_fills=*/true),
             {address_, memory_ + index_,
              select(present < elements, in_bytes(present, matrix_.type), chunk_)});
      return;
    }
    const auto one_by_one = [&] {
      b_.loop("i", {.end = elements / per_place()}, [&](const Value& i) {
        const Value place = address_ + i * (bits_of(storage_) / 8);
        const Value inside = i < left / per_place();
        if (!inward_) {
          b_.when(inside, [&] {
            b_.assign(memory_[index_ + i], ops::load_shared(storage_, place, vendor_));
          });
          return;
        }
        const Value element = b_.variable("element", literal(storage_, 0));
        b_.when(inside, [&] { b_.assign(element, memory_[index_ + i]); });
        b_.run(ops::store_shared(storage_, 1, vendor_), {place, element});
      });
    };
    b_.when(left >= elements, [&] { move_whole(); }, one_by_one);
  }

  const TilePlan& plan_;
  const StagedMatrix& matrix_;
  const SharedTile& tile_ = matrix_.tile;
  const SharedTileApi& api_;
  bool inward_;
  bool bounded_;
  Vendor vendor_;
  int chunk_;
  Scalar storage_;
  Builder b_;
  Value memory_;
  // Of the chunk in hand.
  Value address_;
  Value index_;
};

FunctionRef nothing_to_do(const FunctionRef& like) {
  Builder b({.name = like->name, .summary = "Here a copy is done when its call returns."});
  for (const VariableRef& parameter : like->parameters) b.parameter(*parameter);
  return b.finish();
}

}  // namespace

SharedTileApi shared_tile_api(const TilePlan& plan, Role role) {
  const StagedMatrix& tile = plan.tiles.at(role);
  SharedTileApi api{tile_type(tile, role), offset_function(tile, role)};
  api.copy_in = Copy(plan, tile, api, Direction::load, /*bounded=*/false).build();
  api.bounded_copy_in = Copy(plan, tile, api, Direction::load, /*bounded=*/true).build();
  api.copy_out = Copy(plan, tile, api, Direction::store, /*bounded=*/false).build();
  api.bounded_copy_out = Copy(plan, tile, api, Direction::store, /*bounded=*/true).build();
  return api;
}

FunctionRef commit_tile_copies(const Target& target) {
  return copies_asynchronously(target) ? ops::commit_copies() : nothing_to_do(ops::commit_copies());
}

FunctionRef wait_for_tile_copies(const Target& target) {
  return copies_asynchronously(target) ? ops::wait_for_copies()
                                       : nothing_to_do(ops::wait_for_copies());
}

}  // namespace mmagen::kernels
