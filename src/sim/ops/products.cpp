// The products whose operands are all in one warp's registers, and wmma's transfers.
#include "sim/ops/ops.hpp"
#include "sim/ops/product.hpp"

namespace mmagen::sim::ops {
namespace {

/// MFMA's blgp: the lane whose B each lane uses.
int lane_for_b(int blgp, int lane) {
  if (blgp >= 4) return (blgp - 4) * 16 + lane % 16;
  return std::array{lane, lane % 32, 32 + lane % 32, (lane + 16) % 64}.at(
      static_cast<std::size_t>(blgp));
}

std::vector<Word> gather_b(const Call& call) {
  const Registers b = call.array("b");
  const int blgp = call.selector("blgp");
  if (blgp == 0) return call.placement(Role::b).gather(b);
  if (call.instruction().form.a == Element::f64) fault("the simulator has no model of blgp on f64");
  std::vector<Word> permuted;
  permuted.reserve(as_size(call.instruction().b.registers() * b.lanes));
  for (int i = 0; i < call.instruction().b.registers() * b.lanes; ++i)
    permuted.push_back(b(i / b.lanes, lane_for_b(blgp, i % b.lanes)));
  return call.placement(Role::b).gather({permuted.data(), b.lanes});
}

ProductCodes gather_all(const Call& call) {
  const Form& form = call.instruction().form;
  const auto gather = [&](Role role, Selector selector = {}) {
    return call.placement(role).gather(call.array(name_of(role)), selector);
  };
  ProductCodes codes{.m = form.m,
                     .n = form.n,
                     .a = gather(Role::a),
                     .b = gather_b(call),
                     .accumulator = gather(Role::c, {.slot = call.selector("opsel")})};
  if (is_sparse(form)) codes.places = places_from(call.instruction(), gather(Role::metadata));
  if (is_scaled(form)) {
    codes.scale_a = gather(Role::scale_a, {call.selector("thread_a"), call.selector("byte_a")});
    codes.scale_b = gather(Role::scale_b, {call.selector("thread_b"), call.selector("byte_b")});
  }
  return codes;
}

/// Independent products. With MFMA's cbsz, groups of them share one A.
void multiply_blocks(const Call& call, ProductCodes& all) {
  const int blocks = call.instruction().form.blocks;
  const int group = 1 << call.selector("cbsz");
  const int shared = call.selector("abid");
  if (group > blocks || shared >= group) fault("cbsz or abid is out of range");
  if (blocks == 1) return multiply_codes(call, all);
  const auto part = [&](const std::vector<Word>& codes, int block) {
    const auto size = std::ssize(codes) / blocks;
    return std::vector<Word>(codes.begin() + block * size, codes.begin() + (block + 1) * size);
  };
  std::vector<Word> results;
  for (int block = 0; block < blocks; ++block) {
    ProductCodes one{.m = all.m,
                     .n = all.n,
                     .a = part(all.a, block / group * group + shared),
                     .b = part(all.b, block),
                     .accumulator = part(all.accumulator, block)};
    multiply_codes(call, one);
    results.insert(results.end(), one.accumulator.begin(), one.accumulator.end());
  }
  all.accumulator = std::move(results);
}

void multiply_registers(const Call& call) {
  ProductCodes codes = gather_all(call);
  multiply_blocks(call, codes);
  // The bits of D's registers that hold no element keep C's.
  const Registers c = call.array("c");
  const RegistersOf<Word> d = call.output("d");
  const int count = std::min(call.instruction().c.registers(), call.instruction().d.registers());
  if (c.words != d.words) std::copy_n(c.words, count * c.lanes, d.words);
  call.placement(Role::d).scatter(codes.accumulator, d, {.slot = call.selector("opsel")});
}

void transfer_wmma(const Call& call) {
  const bool stores = call.operation.meaning == ir::Meaning::wmma_store;
  const auto role = static_cast<Role>(call.operation.number);
  const Operand& operand = *call.instruction().operand(role);
  const Placement& placement = call.placement(role);
  const Word address = call.uniform("memory");
  const Word stride_bits = call.uniform("stride") * static_cast<Word>(operand.slot_bits);
  const auto line_alignment = static_cast<Word>(std::min(16, 4 * operand.registers()));
  if (address % 32 != 0 || stride_bits % (8 * line_alignment) != 0)
    fault("misaligned matrix: wmma needs an address of 32 bytes and a stride of {}",
          line_alignment);
  std::vector<Word> codes =
      stores ? placement.gather(call.array("fragment"))
             : std::vector<Word>(static_cast<std::size_t>(operand.rows * operand.cols));
  const std::size_t length = codes.size() / static_cast<std::size_t>(placement.lines());
  const bool lines_are_contiguous = (role == Role::b) == (call.operation.order == Order::col);
  const auto bits = static_cast<Word>(operand.slot_bits);
  const std::size_t bytes = std::max<Word>(bits / 8, 1);
  GlobalMemory& memory = call.cluster.launch.global;
  const GlobalAgent agent = call.in_global(call.agent(Access::whole_warp));
  for (std::size_t i = 0; i < codes.size(); ++i) {
    const Word bit = lines_are_contiguous ? i / length * stride_bits + i % length * bits
                                          : i % length * stride_bits + i / length * bits;
    if (stores) {
      memory.write(agent, address + bit / 8, low_bytes(codes[i], bytes), bytes);
    } else {
      memory.read(agent, address + bit / 8, low_bytes(codes[i], bytes), bytes);
      codes[i] = (codes[i] >> (bit % 8)) & low_bits(operand.slot_bits);
    }
  }
  if (!stores) placement.scatter(codes, call.output("fragment"));
}

void wait_for_wgmma(const Call& call) {
  Warp& warp = call.warp;
  warp.timeline.wait(Stream::product, static_cast<Stamp>(call.uniform("pending")));
  warp.registers.finish_batches(warp.timeline.done(Stream::product));
  for (std::size_t i = 0; i < call.parameters(); ++i)
    warp.registers.finish_results(call.slot(i), call.parameter(i).count);
}

void commit_tcgen05(const Call& call) {
  Cluster& cluster = call.cluster;
  for (const int lane : call.lanes()) {
    const Word own = Word{1} << (call.block.index % cluster.launch.grid.cluster_size);
    std::vector<Barrier*> barriers;
    for (const int rank : Lanes{call.has("mask") ? call["mask"][lane] : own}) {
      barriers.push_back(&barrier_at(cluster.block_at(static_cast<Word>(rank)), call.agent(lane),
                                     call["barrier"][lane]));
    }
    cluster.defer([&cluster, barriers, clock = call.warp.timeline.release_after_products()] {
      for (Barrier* barrier : barriers) arrive(cluster, *barrier, clock);
    });
  }
}

}  // namespace

void multiply_matrices(const Call& call) {
  using enum ir::Meaning;
  const ir::Meaning meaning = call.operation.meaning;
  if (meaning == tcgen05_mma) return start_tcgen05(call);
  if (meaning == tcgen05_commit) return commit_tcgen05(call);
  call.require_whole_warp();
  switch (meaning) {
    case mma: return multiply_registers(call);
    case wmma_load:
    case wmma_store: return transfer_wmma(call);
    case wgmma: return start_wgmma(call);
    case wgmma_fence: return call.warp.registers.fence();
    case wgmma_commit: return call.warp.timeline.commit(Stream::product);
    case wgmma_wait: return wait_for_wgmma(call);
    default: unknown(call);
  }
}

}  // namespace mmagen::sim::ops
