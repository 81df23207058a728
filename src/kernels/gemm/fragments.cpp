// A warp's fragments for one slice: their loads from a stage, and their product.
#include "ir/ops/matrix.hpp"
#include "ir/ops/memory.hpp"
#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/digits.hpp"
#include "kernels/fragment_types.hpp"
#include "kernels/gemm/warp_parts.hpp"
#include "kernels/gemm/weight_expander.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

class Load {
 public:
  explicit Load(const PlaneParts& parts)
      : parts_(parts),
        plane_(parts.plane),
        b_(parts.kernel,
           {.name = "load_" + parts.name,
            .summary = formatted(
                "A slice of {} for {} instructions, from instruction `first` of the tile on.",
                parts.name, plane_.instructions)}),
        fragments_(b_.parameter(parts.fragments("fragments"))) {}

  FunctionRef build() {
    step_ = b_.parameter("step", i32);
    slice_ = b_.parameter("slice", i32);
    const Value first = b_.parameter("first", u32);
    const Value lane = b_.let("lane", ops::thread_index(b_.vendor) % plane_.loads.lanes());
    const auto origin = [&](int Position::* axis) {
      return walk(plane_.loads.lane, lane, axis) + scaled(first, plane_.per_instruction.*axis);
    };
    line_ = b_.let("line", origin(&Position::row));
    byte_ = b_.let("byte", bytes_of(origin(&Position::col), plane_.bits));
    if (plane_.bits != 6) own_ = b_.let("own", parts_.address(step_, line_, byte_));
    plane_.fetch == Fetch::runs ? load_runs() : load_matrices();
    return b_.finish();
  }

 private:
  static Value scaled(const Value& value, int factor) { return factor == 0 ? 0 : value * factor; }

  /// Of load `number`, in instruction `which`.
  [[nodiscard]] Value address(const Value& which, const Value& number,
                              const Value& byte = 0) const {
    const auto along = [&](int Position::* axis) {
      return scaled(which, plane_.per_instruction.*axis) + scaled(slice_, plane_.per_slice.*axis) +
             walk(plane_.loads.slot, number, axis);
    };
    const Value lines = along(&Position::row);
    const Value bytes = bytes_of(along(&Position::col), plane_.bits) + byte;
    // Runs of 6-bit elements start at multiples of 3, whose sums carry.
    return plane_.bits == 6 ? parts_.beside(parts_.address(step_, line_, byte_ + bytes), lines, 0)
                            : parts_.beside(own_, lines, bytes);
  }

  void load_matrices() {
    b_.unrolled("i", plane_.loads.slots(), [&](const Value& i) {
      std::vector<Value> arguments = elements_of(fragments_, i * plane_.run, plane_.run);
      arguments.push_back(address(0, i));
      b_.run(
          ops::load_matrices(plane_.run, plane_.fetch == Fetch::matrices ? Order::row : Order::col),
          arguments);
    });
  }

  void load_runs() {
    const bool whole_registers = plane_.load_bytes() >= 4;
    b_.unrolled("instruction", plane_.instructions, [&](const Value& which) {
      const Value first = which * plane_.registers;
      if (!whole_registers)
        b_.unrolled("i", plane_.registers,
                    [&](const Value& i) { b_.assign(fragments_[first + i], 0); });
      b_.unrolled("run", plane_.loads.slots(), [&](const Value& run) {
        whole_registers ? load_registers(which, run) : load_part_of_a_register(which, run);
      });
    });
  }

  void load_registers(const Value& which, const Value& run) {
    const Scalar type = fragments_.type().scalar;
    const int bytes = plane_.load_bytes();
    const int pieces = plane_.run * plane_.bits / 8 / bytes;
    const int count = 8 * bytes / bits_of(type);
    b_.unrolled("piece", pieces, [&](const Value& piece) {
      std::vector<Value> arguments =
          elements_of(fragments_, which * plane_.registers + (run * pieces + piece) * count, count);
      arguments.push_back(address(which, run, piece * bytes));
      b_.run(ops::load_shared_vector(type, count, b_.vendor), arguments);
    });
  }

  void load_part_of_a_register(const Value& which, const Value& run) {
    const int bytes = plane_.load_bytes();
    Value bits = literal(u32, 0);
    for (int byte = 0; byte < plane_.run * plane_.bits / 8; byte += bytes)
      bits =
          bits |
          (cast(u32, ops::load_shared(bytes == 1 ? u8 : u16, address(which, run, byte), b_.vendor))
           << (8 * byte));
    bits = b_.let("bits", bits);
    const int per_register = std::max(32 / (plane_.run * plane_.slot_bits), 1);
    const Value word = fragments_[which * plane_.registers + run / per_register];
    if (plane_.bits == plane_.slot_bits) {
      b_.assign(word, word | (bits << (run % per_register * (plane_.run * plane_.bits))));
      return;
    }
    b_.note("Each element gets a byte to itself.");
    b_.unrolled("i", plane_.run, [&](const Value& i) {
      b_.assign(word, word | (((bits >> (i * plane_.bits)) & ((1 << plane_.bits) - 1))
                              << (i * plane_.slot_bits + plane_.bit_offset)));
    });
  }

  const PlaneParts& parts_;
  const Plane& plane_;
  Scope b_;
  Value fragments_;
  Value step_;
  Value slice_;
  Value line_;
  Value byte_;
  Value own_;
};

FunctionRef load_packed_weights(const PlaneParts& parts) {
  const Plane& plane = parts.plane;
  const bool is_codes = plane.content == Content::codes;
  const WeightFormat format(parts.plan.gemm, parts.plan.mma);
  const WeightExpander expander(format);
  Scope b(parts.kernel, {.name = "load_" + parts.name,
                         .summary = formatted("For {} slices of {} instructions, from instruction "
                                              "`first` of the tile on.",
                                              plane.slices_per_load, plane.instructions)});
  const Value fragments = b.parameter(parts.fragments("fragments"));
  const Value step = b.parameter("step", i32);
  const Value slice = b.parameter("slice", i32);
  const Value first = b.parameter("first", u32);
  const Value lane = b.let("lane", ops::thread_index(b.vendor) % format.layout.lanes());
  const Value own = b.let("own", parts.address(step, first,
                                               is_codes ? expander.offset_in_chunk(lane)
                                                        : expander.offset_in_record(lane)));
  const int bytes =
      is_codes ? format.chunk_bytes() : format.slice_records() * format.record_bytes();
  b.unrolled("i", plane.instructions, [&](const Value& i) {
    const Registers into{fragments, i * plane.registers};
    const Value address = parts.beside(own, i, slice / plane.slices_per_load * bytes);
    is_codes ? expander.load_codes(b, into, address) : expander.load_factors(b, into, address);
  });
  return b.finish();
}

/// For targets that cannot round to even in one instruction. This takes four, as it leaves the low
/// bits to the product.
FunctionRef tf32_nudger() {
  Builder b({.name = "nudge_tf32",
             .summary = "An f32's bits, which round to nearest even when their low 13 are dropped.",
             .result = u32});
  const Value bits = b.parameter("bits", u32);
  const Value number = b.let("number", ops::bit_cast(f32, bits));
  b.note("Half a unit is added, but not to a NaN, or to a tie whose last bit is even.");
  b.give(select((bits & hexadecimal(u32, 0x2fff)) != 0 && binary(BinaryOp::equal, number, number),
                bits + hexadecimal(u32, 0x1000), bits));
  return b.finish();
}

Value rounded_to_tf32(Scope& b, const Target& target, const Value& fragments) {
  const Variable& given = *fragments.variable();
  b.note("The instruction would truncate.");
  Value rounded = b.declare(array_of("rounded_" + given.name, u32, given.count, Storage::variable));
  b.unrolled("r", given.count, [&](const Value& r) {
    b.assign(rounded[r], target.sm >= 90 ? ops::round_to(target, Element::tf32,
                                                         ops::bit_cast(f32, fragments[r]))
                                         : call(tf32_nudger(), {fragments[r]}));
  });
  return rounded;
}

}  // namespace

FunctionRef bare_instruction(const KernelParts& kernel, const Instruction& mma) {
  Function bare = *(mma.target->vendor() == Vendor::amd ? ops::amd_mma : ops::nvidia_mma)(
      mma, fragment_types(mma));
  bare.name = kernel.name(bare.name);
  for (VariableRef& parameter : bare.parameters) {
    Variable plain = *parameter;
    plain.fragment = nullptr;
    parameter = std::make_shared<Variable>(std::move(plain));
  }
  return std::make_shared<Function>(std::move(bare));
}

FunctionRef load_fragments(const PlaneParts& parts) {
  return parts.plane.content == Content::operand ? Load(parts).build() : load_packed_weights(parts);
}

FunctionRef multiply_fragments(const KernelParts& kernel, const WarpPlan& plan,
                               const Variable& accumulators) {
  const bool promotes = plan.gemm.needs_promotion(plan.mma) && !plan.gemm.scales_partial_sums();
  Scope b(kernel,
          {.name = "multiply",
           .summary = promotes
                          ? "The instruction's own sums are short, so each product is added in f32."
                          : ""});
  const Value acc = b.parameter(accumulators);
  std::map<Role, Value> inputs;
  for (const Plane& plane : plan.planes) {
    if (plan.mma.operand(plane.role) != nullptr)
      inputs[plane.role] =
          read_only(b, operand_fragments(plan, plane.role, formatted("{}", plane.role)));
  }
  if (plan.mma.form.a == Element::tf32) {
    for (const Role role : {Role::a, Role::b})
      inputs[role] = rounded_to_tf32(b, kernel.target, inputs[role]);
  }
  const auto take = [&](const std::string& name, const Value& all, const Value& which, int count) {
    const Value one = b.declare(array_of(name, all.type().scalar, count, Storage::variable));
    b.unrolled("r", count, [&](const Value& r) { b.assign(one[r], all[which * count + r]); });
    return one;
  };
  const int across = plan.plane(Role::b).instructions;
  const int results = plan.mma.d.registers();
  b.unrolled("i", plan.plane(Role::a).instructions, [&](const Value& i) {
    b.unrolled("j", across, [&](const Value& j) {
      const Value which = i * across + j;
      const Value sum = promotes ? b.declare(array_of("sum", f32, results, Storage::variable), 0)
                                 : take("sum", acc, which, results);
      std::vector arguments{sum};
      for (const auto& [role, all] : inputs) {
        arguments.push_back(take(formatted("one_{}", role), all,
                                 role == Role::b || role == Role::scale_b ? j : i,
                                 plan.mma.operand(role)->registers()));
      }
      arguments.insert(arguments.begin() + 3, sum);  // C follows A and B.
      b.run(bare_instruction(kernel, plan.mma), arguments);
      b.unrolled("r", results, [&](const Value& r) {
        const Value total = acc[which * results + r];
        b.assign(total, promotes ? total + sum[r] : sum[r]);
      });
    });
  });
  return b.finish();
}

}  // namespace mmagen::kernels
