#include "gpu/gpu.hpp"

#include "ir/contents.hpp"
#include "ir/value.hpp"
#include "support/error.hpp"

namespace mmagen {

Gpu::Gpu(Vendor vendor) : Gpu(vendor, 0) {
  driver_->make_current();
  own_stream_ = driver_->new_stream(StreamKind::blocking);
  use_stream(own_stream_.get());
}

const Target& Gpu::target() const {
  if (const Target* found = driver_->target()) return *found;
  fail(Exit::environment, "the GPU, {}, is {}, which mmagen does not generate for", name(),
       driver_->architecture());
}

Owned Gpu::module_of(const std::string& image) {
  launched_.clear();  // A new function may get the handle of one that was unloaded.
  return driver_->load_module(image);
}

void Gpu::download(std::span<std::uint8_t> bytes, DeviceAddress source) {
  driver_->wait_for_stream(stream_);
  driver_->download(bytes, source);
}

Handle Gpu::function_for(const ir::Function& kernel) const {
  return driver_->find_kernel(module_.get(), kernel.name);
}

bool Gpu::prepare(const ir::Function& kernel) {
  return driver_->reserve_shared(function_for(kernel),
                                 static_cast<int>(ir::evaluate(kernel.launch.shared_bytes)));
}

Launchable Gpu::launchable(const ir::Function& kernel) const {
  return {function_for(kernel), static_cast<unsigned>(ir::evaluate(kernel.launch.threads)),
          static_cast<unsigned>(ir::evaluate(kernel.launch.shared_bytes)),
          ir::starts_early(kernel)};
}

void Gpu::launch(const ir::Function& kernel, int blocks, const std::vector<Argument>& arguments) {
  Handle function = function_for(kernel);
  if (!launched_.contains(function)) launched_[function] = launchable(kernel);
  driver_->launch(launched_[function], blocks, arguments, stream_);
}

}  // namespace mmagen
