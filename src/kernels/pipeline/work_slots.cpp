#include "kernels/pipeline/work_slots.hpp"

#include "ir/ops/memory.hpp"
#include "ir/ops/thread.hpp"
#include "plan/parts/schedule.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

constexpr int word_bytes = 4;
constexpr std::size_t words = SchedulePlan::work_slot_bytes / word_bytes;
constexpr std::array<const char*, words> names{"work_row", "work_col", "work_group", "work_end",
                                               "work_group_rows"};

/// What differs from tile to tile, in the order of `names`.
std::array<Value*, words> fields_of(Work& work, const GroupArguments& groups) {
  return {&work.tile.row, &work.tile.col, &work.tile.batch,
          groups.lie_along_n ? &work.bounds.cols : &work.bounds.rows, &work.group_rows};
}

}  // namespace

WorkSlots::WorkSlots(KernelContext& context, const TileScheduler& scheduler, const Ring& ring,
                     int offset)
    : scheduler_(scheduler),
      ring_(ring),
      offset_(context.constant("work_offset", offset,
                               "Of the slots in which the producer says where a tile lies.")) {}

Value WorkSlots::slot_at(const RingPlace& place) const {
  return ops::dynamic_shared(Vendor::nvidia) + offset_ +
         place.stage * SchedulePlan::work_slot_bytes;
}

void WorkSlots::post(Scope& b, const RingPlace& place, const Work& work) const {
  b.when(b.args.k > 0, [&] {
    ring_.wait_until_empty(b, place);
    const Value slot = b.let("slot", slot_at(place));
    Work copy = work;
    for (int i = 0; const Value* field : fields_of(copy, b.args.groups))
      b.run(ops::store_shared(i32, 1, b.vendor), {slot + word_bytes * i++, *field});
  });
}

Work WorkSlots::take(Scope& b, const RingPlace& place, const Value& tile) const {
  Work work{.bounds = {b.args.m(), b.args.n()}, .k_begin = 0, .k_end = b.args.k};
  const auto fields = fields_of(work, b.args.groups);
  for (std::size_t i = 0; i < fields.size(); ++i)
    *fields.at(i) = b.declare({names.at(i), i32, Storage::variable});
  const auto read_slot = [&] {
    ring_.wait_until_full(b, place);
    const Value slot = b.let("slot", slot_at(place));
    for (int i = 0; const Value* field : fields)
      b.assign(*field, ops::load_shared(i32, slot + word_bytes * i++, b.vendor));
    b.note("One lane may release the stage for all.");
    b.run(ops::sync_warp(b.vendor));
  };
  const auto look_up = [&] {
    b.note("With no K, no stage comes.");
    Work found = scheduler_.whole_tile(b, tile);
    for (std::size_t i = 0; const Value* field : fields_of(found, b.args.groups))
      b.assign(*fields.at(i++), *field);
  };
  b.when(b.args.k > 0, read_slot, look_up);
  return work;
}

}  // namespace mmagen::kernels
