#include "harness/bench/compile_queue.hpp"

#include <nlohmann/json.hpp>

#include "spec/write.hpp"
#include "support/system/parallel.hpp"

namespace mmagen {

std::string Built::slowness() const {
  std::vector<KernelReport> slow;
  std::ranges::copy_if(compiled.reports, std::back_inserter(slow), &KernelReport::is_slow);
  return join(texts(slow), "; ");
}

CompileQueue::CompileQueue(Compile compile, unsigned jobs) : compile_(std::move(compile)) {
  // One core is left for the thread that launches.
  const unsigned count = jobs != 0 ? jobs : std::max(thread_count(0), 2U) - 1;
  for (unsigned i = 0; i < count; ++i)
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

CompileQueue::~CompileQueue() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

CompileQueue::Job& CompileQueue::job_for(const Spec& spec) {
  const auto [place, is_new] = jobs_.try_emplace(to_json(spec).dump());
  if (is_new) place->second.spec = spec;
  return place->second;
}

void CompileQueue::expect(const std::vector<Spec>& specs) {
  const std::scoped_lock lock(mutex_);
  waiting_.clear();
  for (const Spec& spec : specs) {
    // A thread that took a job twice would only wait for the first.
    if (!contains(waiting_, &job_for(spec))) waiting_.push_back(&job_for(spec));
  }
  changed_.notify_all();
}

const Built& CompileQueue::get(const Spec& spec) {
  Job& job = job_for(spec);
  finish(job);
  if (job.failure) std::rethrow_exception(job.failure);
  return present(job.built);
}

void CompileQueue::finish(Job& job) const {
  std::call_once(job.once, [&] {
    try {
      Resolution resolution = resolve(job.spec, *job.spec.targets.front());
      if (const Impossible* impossible = resolution.impossible()) throw Refused(impossible->why);
      ir::Module module = module_for(resolution);
      Compiled compiled = compile_(module);
      job.built = {std::move(resolution), std::move(module), std::move(compiled)};
    } catch (...) {
      job.failure = std::current_exception();
    }
  });
}

void CompileQueue::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    Job& job = *waiting_.front();
    waiting_.pop_front();
    lock.unlock();
    finish(job);
    lock.lock();
  }
}

}  // namespace mmagen
