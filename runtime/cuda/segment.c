#include "runtime/cuda/segment.h"

#include "runtime/cuda/commands.h"
#include "runtime/cuda/gpu.h"

#include <inttypes.h>

enum {
  MOST_COMMANDS = 8192, /* bounds a graph, and how long the GPU idles while a loop is recorded */
  MOST_THREADS = 1024,
  MOST_PARAMETERS = 500,
  PRODUCT = -1
};

typedef struct command {
  int64_t kernel; /* or PRODUCT */
  int64_t blocks, threads;
  int64_t count;
  int64_t words[]; /* the parameters, or a doppio_rt_product */
} command;

static size_t words_of(const command *command) {
  return sizeof *command / sizeof(int64_t) + (size_t)command->count;
}

static void record(doppio_rt_gpu *gpu, const command *head, const void *words) {
  doppio_rt_stream *stream = &gpu->stream;
  if (gpu->failure || (stream->num_commands == MOST_COMMANDS && !doppio_rt_flush(gpu)))
    return;
  size_t total = stream->num_words + words_of(head);
  if (!doppio_rt_extend(&stream->commands, total * sizeof(int64_t), gpu->allocator)) {
    doppio_rt_gpu_fails(gpu, DOPPIO_OUT_OF_MEMORY,
                        "cannot allocate the list of the GPU's commands");
    return;
  }
  command *recorded = (command *)((int64_t *)stream->commands.data + stream->num_words);
  *recorded = *head;
  if (head->count)
    memcpy(recorded->words, words, (size_t)head->count * sizeof(int64_t));
  stream->num_words = total;
  ++stream->num_commands;
}

void doppio_rt_launch(void *call, int64_t kernel, int64_t blocks, int64_t threads,
                      const int64_t *parameters, int64_t count) {
  doppio_rt_gpu *gpu = doppio_rt_gpu_of(call);
  if (blocks < 0 || blocks > INT32_MAX || threads > MOST_THREADS || count > MOST_PARAMETERS)
    doppio_rt_gpu_fails(gpu, DOPPIO_UNSUPPORTED,
                        "kernel '%s' needs %" PRId64 " blocks of %" PRId64 " threads and %" PRId64
                        " parameters, which no GPU can launch",
                        doppio_rt_this_device_code.kernel_names[kernel], blocks, threads, count);
  else if (blocks)
    record(gpu, &(command){kernel, blocks, threads, count}, parameters);
}

void doppio_rt_multiply(void *call, const doppio_rt_product *product) {
  doppio_rt_gpu *gpu = doppio_rt_gpu_of(call);
  if (doppio_rt_open_products(gpu))
    record(gpu, &(command){PRODUCT, .count = sizeof *product / sizeof(int64_t)}, product);
}

static doppio_rt_product product_of(const command *command) {
  doppio_rt_product product;
  memcpy(&product, command->words, sizeof product);
  return product;
}

static bool launch(doppio_rt_gpu *gpu, command *command, CUstream stream) {
  void *parameters[MOST_PARAMETERS];
  for (int64_t i = 0; i < command->count; ++i)
    parameters[i] = &command->words[i];
  return DOPPIO_RT_DRIVE(gpu, cuLaunchKernel, gpu->module->kernels[command->kernel],
                         (unsigned)command->blocks, 1, 1, (unsigned)command->threads, 1, 1, 0,
                         stream, parameters, NULL);
}

bool doppio_rt_prepare_segment(doppio_rt_gpu *gpu, doppio_rt_segment segment) {
  for (size_t at = 0; at < segment.num_words;) {
    const command *next = (command *)(segment.words + at);
    if (next->kernel == PRODUCT && !doppio_rt_prepare_product(gpu, product_of(next)))
      return false;
    at += words_of(next);
  }
  return true;
}

bool doppio_rt_issue_segment(doppio_rt_gpu *gpu, doppio_rt_segment segment, CUstream stream) {
  for (size_t at = 0; at < segment.num_words;) {
    command *next = (command *)(segment.words + at);
    if (next->kernel == PRODUCT ? !doppio_rt_issue_product(gpu, product_of(next), stream)
                                : !launch(gpu, next, stream))
      return false;
    at += words_of(next);
  }
  return true;
}
