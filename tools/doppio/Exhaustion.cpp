#include "tools/doppio/Exhaustion.h"

#include "tools/doppio/Commands.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/Signals.h"

#include <cerrno>
#include <csignal>
#include <sys/resource.h>
#include <unistd.h>

using namespace llvm;

namespace doppio {

/// Linux leaves the stack at least 128 MB to grow into, whatever its limit was at the start.
static constexpr rlim_t kStackBytes = 96 << 20;
/// No frame and no operation is larger.
static constexpr uintptr_t kFarthestFault = 16 << 20;

namespace {
/// What the handlers need, made while there is memory for it.
struct Preparation {
  std::string file;
  uintptr_t stackTop = 0, stackBytes = 0;
  struct sigaction onOtherFaults{};
};
} // namespace

static Preparation prepared;

[[noreturn]] static void exitWith(StringRef message) {
  sys::RunInterruptHandlers();
  // A terminal may hold a line of progress.
  StringRef start = isatty(STDERR_FILENO) ? "\r\x1b[K" : "";
  for (StringRef part : {start, StringRef(prepared.file), StringRef(": error: "), message})
    std::ignore = write(STDERR_FILENO, part.data(), part.size());
  _exit(kError);
}

[[noreturn]] static void exitForMemory() { exitWith("there is not enough memory\n"); }

static void onFault(int number, siginfo_t *fault, void *) {
  auto address = reinterpret_cast<uintptr_t>(fault->si_addr);
  bool isFault = fault->si_code > 0;
  // MLIR writes an operation into what malloc returns, without a look.
  if (isFault && errno == ENOMEM && address < kFarthestFault)
    exitForMemory();
  if (isFault && prepared.stackTop - address < prepared.stackBytes + kFarthestFault)
    exitWith("there is not enough memory for the stack; the model may be nested too deeply\n");
  sigaction(number, &prepared.onOtherFaults, nullptr);
  // A fault happens again by itself.
  if (!isFault)
    raise(number);
}

/// Returns the limit that then holds.
static rlim_t enlargeStack() {
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  limit.rlim_cur = std::min(kStackBytes, limit.rlim_max);
  setrlimit(RLIMIT_STACK, &limit);
  return limit.rlim_cur;
}

void exitOnExhaustion(StringRef file) {
  prepared = {file.str(), reinterpret_cast<uintptr_t>(__builtin_frame_address(0)), enlargeStack()};
  // InitLLVM has sent the failures of `new` here too, and has made a stack for signals.
  install_bad_alloc_error_handler([](void *, const char *, bool) { exitForMemory(); });
  struct sigaction action{};
  action.sa_sigaction = onFault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &prepared.onOtherFaults);
}

} // namespace doppio
