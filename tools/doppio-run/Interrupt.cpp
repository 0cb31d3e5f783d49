#include "tools/doppio-run/Interrupt.h"

#include <atomic>
#include <chrono>
#include <csignal>

namespace doppio::run {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<int> deferredSignal;
std::atomic<Clock::time_point> deferredAt;

void endBy(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// One request can arrive twice: `timeout` signals both its child and the child's process group.
void onSignal(int signal) {
  if (!deferredSignal) {
    deferredAt = Clock::now();
    deferredSignal = signal;
  } else if (Clock::now() - deferredAt.load() >= std::chrono::seconds(1)) {
    endBy(signal);
  }
}

} // namespace

void deferInterrupts() {
  struct sigaction action{};
  action.sa_handler = onSignal;
  action.sa_flags = SA_RESTART;
  for (int signal : {SIGINT, SIGTERM})
    sigaction(signal, &action, nullptr);
}

bool wasInterrupted() { return deferredSignal != 0; }

void endIfInterrupted() {
  if (wasInterrupted())
    endBy(deferredSignal);
}

} // namespace doppio::run
