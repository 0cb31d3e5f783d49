// What libFuzzer and the sanitizers call.

#include "test/fuzz/Target.h"

#include <cstdint>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string_view input(reinterpret_cast<const char *>(data), size);
  // The fuzzer learns the words that mark a finding, and a refusal would quote them.
  if (input.find("internal error") != std::string_view::npos)
    return -1;
  doppio::fuzz::read(input);
  return 0;
}

// LLVM's allocators poison their slabs in our instrumented copies of their code, and libMLIR's
// copies then hand that memory out as it is.
extern "C" const char *__asan_default_options() { return "allow_user_poisoning=0"; }

extern "C" const char *__ubsan_default_options() { return "print_stacktrace=1"; }
