// Compiles on other threads while this one keeps the GPU busy.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "generate/compile.hpp"

namespace mmagen {

struct Built {
  Resolution resolution;
  ir::Module module;
  Compiled compiled;

  /// The reports of the kernels that spill or are serialised; empty if there is none.
  [[nodiscard]] std::string slowness() const;
};

class CompileQueue {
 public:
  using Compile = std::function<Compiled(const ir::Module&)>;

  /// `jobs` of 0 means a thread for each core.
  explicit CompileQueue(Compile compile, unsigned jobs = 0);
  ~CompileQueue();
  CompileQueue(const CompileQueue&) = delete;
  CompileQueue& operator=(const CompileQueue&) = delete;

  /// These specs, each with one target, are wanted next and in this order. Any that were wanted
  /// before and have not started no longer are.
  void expect(const std::vector<Spec>& specs);
  /// Waits for it, and fails if it was refused or did not compile. Equal specs compile once.
  const Built& get(const Spec& spec);

 private:
  struct Job {
    Spec spec;
    std::once_flag once;
    std::optional<Built> built;
    std::exception_ptr failure;
  };
  Job& job_for(const Spec& spec);
  void finish(Job& job) const;
  void work(const std::stop_token& stop);

  Compile compile_;
  std::map<std::string, Job> jobs_;
  std::mutex mutex_;  ///< Guards `waiting_`.
  std::condition_variable_any changed_;
  std::deque<Job*> waiting_;
  std::vector<std::jthread> threads_;
};

}  // namespace mmagen
