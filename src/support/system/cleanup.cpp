#include "support/system/cleanup.hpp"

#include <csignal>
#include <cstdio>
#include <mutex>
#include <thread>

namespace mmagen {
namespace {

struct Pending {
  std::recursive_mutex mutex;
  std::list<Cleanup::Action> actions;  ///< The newest first: a tool ends before its folder goes.
};

Pending& pending() {
  static auto& all = *new Pending;  // Never destroyed, since a signal may come during exit.
  return all;
}

/// Keeps the lock, so that other threads make nothing more.
void undo_all() {
  pending().mutex.lock();
  for (const Cleanup::Action& undo : pending().actions) undo();
}

void end_at_the_first_of(const sigset_t& signals) {
  int number = 0;
  sigwait(&signals, &number);
  undo_all();
  std::fputs("mmagen: interrupted; run it again for the outputs that it has not yet replaced\n",
             stderr);
  // Shells and build tools stop only for a program that dies of the signal.
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(number);
}

}  // namespace

Cleanup::Cleanup(const Action& make, Action undo) {
  std::list<Action> entry{std::move(undo)};
  undo_ = entry.begin();
  const std::scoped_lock lock(pending().mutex);
  make();
  pending().actions.splice(pending().actions.begin(), entry);
}

Cleanup::~Cleanup() {
  const std::scoped_lock lock(pending().mutex);
  (*undo_)();
  pending().actions.erase(undo_);
}

void clean_up_on_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // If a parent left it ignored, no tool would have a status.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    struct sigaction inherited = {};
    sigaction(number, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaddset(&signals, number);  // As nohup leaves one.
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(end_at_the_first_of, signals).detach();
}

void clean_up_and_exit(Exit status) {
  undo_all();
  std::_Exit(static_cast<int>(status));
}

}  // namespace mmagen
