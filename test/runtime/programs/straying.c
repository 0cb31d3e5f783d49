/* A stand-in for generated code with a bug: it copies the byte that lies `offset` bytes from the
 * start of its input, its result or its arena, as `buffer` chooses, to the result. */

#include "runtime/program.h"

#include <stddef.h>

static const char *plan(const int64_t *symbols, int64_t *sizes, doppio_rt_arena_bytes *bytes) {
  bytes->shared = DOPPIO_RT_ALIGNMENT;
  return NULL;
}

static const char *run(const doppio_rt_frame *frame) {
  const char *buffers[] = {frame->inputs[0], frame->results[0], frame->arena};
  *(char *)frame->results[0] = buffers[*(int64_t *)frame->inputs[0]][*(int64_t *)frame->inputs[1]];
  return NULL;
}

static const doppio_rt_tensor inputs[] = {{"buffer", 0, 64}, {"offset", 0, 64}},
                              result = {"byte", 0, 8};
static const doppio_rt_entry entry = {"run", 2, inputs, 1, &result, 0, NULL, plan, run};

const doppio_rt_program doppio_rt_this_program = {"straying", "1.2.3", "x86-64", 0,
                                                  NULL,       1,       &entry};
