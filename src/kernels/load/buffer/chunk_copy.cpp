#include "kernels/load/buffer/chunk_copy.hpp"

#include "ir/ops/amd_pipeline.hpp"
#include "ir/ops/memory.hpp"
#include "ir/ops/thread.hpp"

namespace mmagen::kernels {
namespace {

using namespace ir;
using enum Scalar;

class BufferCopy : public ChunkCopy {
 public:
  void describe(const Value& k_block) override { source_.describe(b_, k_block); }

  void load(const Value& k_block, const Value& stage, const Value& chunk) override {
    const bool is_ragged = KBlocks::is_ragged(k_block) && !parts_.plan.is_padded();
    FunctionRef& function = is_ragged ? load_last_ : load_;
    if (!function) function = loader(is_ragged);
    std::vector arguments{chunk};
    if (parts_.plan.is_asynchronous()) arguments.push_back(stage);
    b_.run_closure(function, arguments);
  }

 protected:
  BufferCopy(Scope& b, const CopyParts& parts, const KBlocks& k_blocks)
      : b_(b), parts_(parts), source_(b, parts, k_blocks) {}

  Scope& b_;
  CopyParts parts_;
  BufferSource source_;

 private:
  virtual void load_from(Scope& b, const Value& offset, const Value& stage,
                         const Value& chunk) const = 0;

  [[nodiscard]] FunctionRef loader(bool is_ragged) const {
    Scope b(
        b_.context,
        {.name = (is_ragged ? "load_last_" : "load_") + parts_.ring.name,
         .summary = is_ragged
                        ? "The last k-block along K comes first, since it alone may be cut short."
                        : ""});
    const Value chunk = b.parameter(immediate("chunk"));
    const Value stage = parts_.plan.is_asynchronous() ? b.parameter("stage", u32) : Value();
    load_from(b, is_ragged ? source_.ragged_offset(b, chunk) : source_.offset(chunk), stage, chunk);
    b.run(ops::sched_barrier());
    return b.finish();
  }

  FunctionRef load_;
  FunctionRef load_last_;
};

class CopyThroughRegisters : public BufferCopy {
 public:
  CopyThroughRegisters(Scope& b, const CopyParts& parts, const KBlocks& k_blocks)
      : BufferCopy(b, parts, k_blocks) {}

  void write(const Value& /*k_block*/, const Value& chunk) override {
    b_.run(write_, {held_, chunk});
  }

 private:
  void load_from(Scope& b, const Value& offset, const Value& /*stage*/,
                 const Value& chunk) const override {
    const Value words = b.declare(array_of("words", u32, 4, Storage::variable));
    b.run(ops::buffer_load(), {words, source_.descriptor, offset});
    b.unrolled("i", 4, [&](const Value& i) { b.assign(held_[chunk * 4 + i], words[i]); });
  }

  [[nodiscard]] FunctionRef writer() const {
    Scope b(b_.context, {.name = "write_" + parts_.ring.name});
    const Value held = read_only(b, *held_.variable());
    const Value chunk = b.parameter(immediate("chunk"));
    std::vector arguments = elements_of(held, chunk * 4, 4);
    const Value own =
        b.let("own", parts_.ring.stage(0) + ops::thread_index(b.vendor) * Gemm::vector_bytes);
    arguments.insert(arguments.begin(), own + chunk * parts_.plan.sweep_bytes());
    b.run(ops::store_shared(u32, 4, b.vendor), arguments);
    return b.finish();
  }

  Value held_ =
      b_.declare(array_of(parts_.ring.name + "_held", u32, 4 * source_.chunks, Storage::variable));
  FunctionRef write_ = writer();
};

class DirectCopy : public BufferCopy {
 public:
  DirectCopy(Scope& b, const CopyParts& parts, const KBlocks& k_blocks)
      : BufferCopy(b, parts, k_blocks) {}

 private:
  void load_from(Scope& b, const Value& offset, const Value& stage,
                 const Value& chunk) const override {
    const Value destination =
        b.let("destination", stage + of_wave_ + chunk * parts_.plan.sweep_bytes());
    b.run(ops::buffer_load_to_lds(), {destination, source_.descriptor, offset});
  }

  Value of_wave_ =
      b_.let(parts_.ring.name + "_of_wave",
             ops::warp_uniform(ops::thread_index(b_.vendor) * Gemm::vector_bytes, b_.vendor));
};

class WholeCopy : public ChunkCopy {
 public:
  WholeCopy(std::unique_ptr<Copy> copy, KBlocks k_blocks)
      : copy_(std::move(copy)), k_blocks_(std::move(k_blocks)) {}

  void load(const Value& k_block, const Value& /*stage*/, const Value& /*chunk*/) override {
    copy_->begin(k_blocks_.place_of(k_block));
  }
  void write(const Value& k_block, const Value& /*chunk*/) override { copy_->deliver(k_block); }

 private:
  std::unique_ptr<Copy> copy_;
  KBlocks k_blocks_;
};

}  // namespace

std::unique_ptr<ChunkCopy> chunk_copy(Scope& b, const CopyParts& parts, const KBlocks& k_blocks) {
  if (!parts.plan.uses_buffer()) return std::make_unique<WholeCopy>(scale_copy(b, parts), k_blocks);
  if (parts.plan.is_asynchronous()) return std::make_unique<DirectCopy>(b, parts, k_blocks);
  return std::make_unique<CopyThroughRegisters>(b, parts, k_blocks);
}

}  // namespace mmagen::kernels
