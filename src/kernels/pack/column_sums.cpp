#include "kernels/pack/column_sums.hpp"

#include "ir/ops/memory.hpp"
#include "ir/ops/numbers.hpp"
#include "ir/ops/thread.hpp"
#include "kernels/host/launching.hpp"
#include "kernels/host/workspace_tail.hpp"
#include "kernels/pack/checkpoint.hpp"
#include "kernels/pack/pack_entry.hpp"
#include "kernels/scale_reader.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

/// The weights that a lane adds up as integers. They share a scale and a zero point.
constexpr int run_k = Gemm::vector_bytes;

/// As the instruction gets it, but with its zero point still in it.
Value integer_of(const Value& code, Element type) {
  if (type == Element::e2m1) {
    const Value doubled = cast(i32, (hexadecimal(u32, 0xc8643210) >> ((code & 7) * 4)) & 15);
    return select(code < 8, doubled, 0 - doubled);
  }
  const int sign = is_signed(type) ? 1 << (bits_of(type) - 1) : 0;
  return (cast(i32, code) ^ sign) - sign;
}

Value sum_of_bytes(Scope& b, const Value& bytes, bool are_signed) {
  const Value words = b.declare(array_of("words", u32, 4, Storage::variable));
  b.run(ops::load_vector(u32, 4), {words[0], words[1], words[2], words[3], bytes});
  const Value halves = b.variable("halves", literal(u32, 0));
  b.unrolled("i", 4, [&](const Value& i) {
    const Value word = b.let("word", words[i] ^ hexadecimal(u32, are_signed ? 0x80808080 : 0));
    const Value even = hexadecimal(u32, 0x00ff00ff);
    b.assign(halves, halves + (word & even) + ((word >> 8) & even));
  });
  return cast(i32, (halves & hexadecimal(u32, 0xffff)) + (halves >> 16)) -
         (are_signed ? 128 * run_k : 0);
}

/// `sum_run(col, first, count[, batch], ...)`
FunctionRef run_adder(const KernelContext& context, const Gemm& gemm) {
  const GemmInput& weights = gemm.b;
  const Scaling scaling = weights.scaling.value_or(Scaling{});
  Scope b(context,
          {.name = "sum_run",
           .summary =
               "Adjacent weights of a column, less their zero point, and times any scale along K.",
           .result = f32});
  const Value col = b.parameter("col", i32);
  const Value first = b.parameter("first", i32);
  const Value count = b.parameter("count", i32);
  const Value batch = b.batch_parameter();
  const Value sum = b.variable("sum", 0);
  const auto one_by_one = [&] {
    b.loop("depth", {first, first + count}, [&](const Value& depth) {
      const Value source = gemm.options.weights.has_g_idx ? b.args.packed.order[depth] : depth;
      const Value code = b.let(
          "code", call_closure(weight_reader(context, gemm), b.with_batch({col, source}, batch)));
      b.assign(sum, sum + integer_of(code, weights.type));
    });
  };
  if (const MatrixArguments& matrix = b.args.b.matrix;
      bits_of(weights.type) == 8 && weights.k_contiguous) {
    const Value bytes =
        matrix.data + (batch * matrix.stride + b.args.b.callers_line(col) * matrix.ld + first);
    b.when(
        matrix.aligned != 0 && count == run_k,
        [&] { b.assign(sum, sum_of_bytes(b, bytes, is_signed(weights.type))); }, one_by_one);
  } else {
    one_by_one();
  }
  const Value block = scaling.varies_along_k() ? b.let("block", first / scaling.k) : 0;
  Value zero = scaling.zero_point;
  if (scaling.has_zero_array) {
    const Value stored =
        b.let("zero", call_closure(zero_reader(context, gemm), b.with_batch({col, block}, batch)));
    zero = integer_of(stored, is_signed(weights.type) ? Element::s8 : Element::u8);
  }
  const Value centred = cast(f32, sum - zero * count);
  b.give(scaling.varies_along_k()
             ? centred * ScaleReader(context, scaling, Role::b).load({col, block, batch})
             : centred);
  return b.finish();
}

/// Whether the product may read a group's sums. One whose ends are wrong may count though empty.
Value is_needed(Scope& b, const Value& group) {
  const GroupArguments& groups = b.args.groups;
  const Value begin = b.variable("group_begin", 0);
  if (groups.kind == Grouping::rows)
    b.when(group > 0, [&] { b.assign(begin, groups.sizes[group - 1]); });
  const Value are_shared = b.args.column_sums.stride == 0;
  return b.let("is_needed", are_shared || groups.sizes[group] > begin);
}

FunctionRef sums_kernel(std::string name, const KernelContext& context, const Gemm& gemm,
                        const Value& count, int lanes) {
  Scope b(context,
          {.name = std::move(name),
           .summary = "A warp sums a column of B over one of A's blocks, for A's zero points.",
           .side = Side::kernel,
           .launch = {.threads = helper_threads}});
  const Scaling& of_a = present(gemm.a.scaling);
  const Value index = b.let("index", thread_in_grid(b.vendor) / lanes);
  b.when(index < count, [&] {
    const Value lane = b.let("lane", cast(i32, ops::thread_index(b.vendor) % lanes));
    const Value col = b.let("col", cast(i32, index % b.args.n()));
    const Value line = b.let("line", index / b.args.n());
    const Value blocks = of_a.varies_along_k() ? b.let("blocks", ceil_div(b.args.k, of_a.k)) : 1;
    const Value batch = b.args.has_batches() ? b.let("batch", cast(i32, line / blocks)) : 0;
    const Value block = of_a.varies_along_k() ? b.let("block", cast(i32, line % blocks)) : 0;
    const Value begin = b.let("begin", block * of_a.k);
    Value end = of_a.varies_along_k() ? b.let("end", smaller(begin + of_a.k, b.args.k)) : b.args.k;
    if (b.args.groups.are_of_rows()) {
      b.note("An empty group reads no weights.");
      end = b.let("needed_end", select(is_needed(b, batch), end, 0));
    }
    const Value sum = b.variable("sum", real(f32, 0));
    b.loop("first", {begin + lane * run_k, end, lanes * run_k}, [&](const Value& first) {
      b.assign(sum,
               sum + call_closure(run_adder(context, gemm),
                                  b.with_batch({col, first, smaller(end - first, run_k)}, batch)));
    });
    for (int mask = 1; mask < lanes; mask *= 2)
      b.assign(sum, sum + ops::bit_cast(f32, ops::shuffle_xor(b.target, lanes,
                                                              ops::bit_cast(u32, sum), mask)));
    const MatrixArguments& sums = b.args.column_sums;
    b.when(lane == 0,
           [&] { b.assign(sums.data[batch * sums.stride + block * sums.ld + col], sum); });
  });
  return b.finish();
}

Value count_of_sums(const GemmFields& fields, const Gemm& gemm) {
  return blocks_of_zero_points(present(gemm.a.scaling), fields.depth()) * fields.across(gemm.b);
}

}  // namespace

Value column_sums_words(const GemmFields& fields, const Gemm& gemm) {
  return ceil_div(count_of_sums(fields, gemm), 4) * 4;
}

MatrixArguments column_sums_at(const Value& bytes, const GemmFields& fields, const Gemm& gemm,
                               const Value& batches_differ) {
  return {.data = cast({f32, bytes.type().pointer}, bytes),
          .ld = fields.across(gemm.b),
          .stride = select(batches_differ, column_sums_words(fields, gemm), 0)};
}

void sum_columns(Builder& b, Module& module, const GemmFields& fields, const Gemm& gemm,
                 GemmArguments arguments, const Value& matrices, const Value& stream) {
  const int lanes = module.target->waves.front();
  const Value count = b.let("sums_count", count_of_sums(fields, gemm) * matrices);
  KernelContext context(*module.target, std::move(arguments), "summing");
  const FunctionRef kernel = sums_kernel(module.name + "_sums_kernel", context, gemm,
                                         context.argument("count", count), lanes);
  b.when(count != 0, [&] {
    start_threads(b, module.target->vendor(), kernel, count * lanes, stream,
                  context.arguments_for(*kernel));
  });
  module.kernels.push_back(kernel);
}

void sum_columns_in_workspace(Builder& b, Module& module, const GemmFields& fields,
                              const Gemm& gemm, GemmArguments& arguments,
                              FunctionRef& workspace_bytes, const Value& stream) {
  Value differ = fields["stride_b"] != 0;
  if (gemm.b.scales_along_k()) differ = differ || fields["stride_scale_b"] != 0;
  const Value batches = fields.batches_of(Role::b);
  const Value matrices = gemm.options.steps(Role::b) ? select(differ, batches, 1) : batches;
  const Value words = column_sums_words(fields, gemm);
  const WorkspaceTail tail("column_sums", workspace_bytes);

  Builder size({.name = "workspace_bytes",
                .summary = "It includes the sums of B's columns, so a launch cannot do without it.",
                .side = Side::host,
                .result = u64});
  size.when(is_no_size(fields.across(gemm.b)) || is_no_size(fields["k"]) || is_no_size(batches) ||
                are_too_many_words(words, matrices),
            [&] { size.give(0); });
  size.give(tail.total_bytes(words * matrices * 4));
  workspace_bytes = size.finish();

  give_if(b, arguments.workspace == 0, Status::null_argument);
  give_if(b, are_too_many_words(words, matrices), Status::wrong_size);
  arguments.column_sums = column_sums_at(tail.place(b, arguments.workspace), fields, gemm, differ);
  sum_columns(b, module, fields, gemm, arguments, matrices, stream);
}

}  // namespace mmagen::kernels
