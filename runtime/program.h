/* What the compiler generates and the runtime consumes. Both ends are linked into the same library,
 * so this contract is private and may change freely. Every field is eight bytes wide, which lets
 * the compiler lay the tables out without knowing a C ABI. */

#ifndef DOPPIO_RUNTIME_PROGRAM_H
#define DOPPIO_RUNTIME_PROGRAM_H

#include <stdint.h>

/* No size that is chosen at run time exceeds this. The compiler's proofs rely on it. */
#define DOPPIO_RT_MAX_SIZE INT64_C(2147483647)

/* The arena and every state tensor start at a multiple of this many bytes. */
#define DOPPIO_RT_ALIGNMENT 64

/* Weights that are aligned to this, and no smaller, are mapped with huge pages. */
#define DOPPIO_RT_HUGE_PAGE (UINT64_C(2) << 20)

typedef struct doppio_rt_tensor {
  const char *name;
  int64_t type_code; /* DLPack's: 0 int, 1 uint, 2 float, 4 bfloat, 6 bool */
  int64_t type_bits; /* 8 for bool, whose bytes the generated code reads as zero or not zero */
  int64_t rank;
  const int64_t *sizes;          /* -1 where the size is chosen at run time */
  const char *const *size_names; /* there, the size as text ("batch", "2*h"); elsewhere null */
  const int64_t *symbols;        /* inputs: the symbol that each size binds, or -1 if it is fixed */
  const void *initial;           /* state: its first value, or null for zeros */
} doppio_rt_tensor;

/* One call. All tensors are dense, row-major and aligned to their element; results overlap nothing,
 * unless they are appended. The pointer of an empty tensor is never followed. */
typedef struct doppio_rt_frame {
  const int64_t *symbols;
  void *const *inputs;
  void *const *results;
  void *const *state;
  void *arena;
  void *threads; /* opaque to generated code, which hands it to doppio_rt_parallel */
  void *call;    /* likewise, for the functions below that take it */
  void *scratch; /* the threads' arenas; in a turn of doppio_rt_run_turns, this thread's */
  void *watch;   /* null unless the call is observed; for doppio_rt_lap */
} doppio_rt_frame;

/* Both are multiples of the alignment. */
typedef struct doppio_rt_arena_bytes {
  int64_t shared;
  int64_t per_thread; /* the most scratch that any doppio_rt_run_turns asks for */
} doppio_rt_arena_bytes;

/* `plan` and `run` return null, or a static message that says why the call cannot be made.
 *
 * The carried tensors follow the inputs and the results that are counted here: in the frame, in
 * what `plan` writes, and in `inputs`. The code has them with their outer axes first, and the
 * tables in the model's order. */
typedef struct doppio_rt_entry {
  const char *name;
  int64_t num_inputs;
  const doppio_rt_tensor *inputs;
  int64_t num_results;
  const doppio_rt_tensor *results;
  int64_t num_symbols;
  const char *const *symbol_names;
  /* Checks that the net works at these sizes, and that no tensor's byte count overflows. Writes the
   * sizes of all results, one after another. */
  const char *(*plan)(const int64_t *symbols, int64_t *out_result_sizes,
                      doppio_rt_arena_bytes *out_arena_bytes);
  /* Needs symbols that `plan` accepted. Leaves the state unchanged when it fails. */
  const char *(*run)(const doppio_rt_frame *frame);
  /* For each carried tensor: whether the result starts with the input's bytes, which the code then
   * leaves alone. The frame must have one pointer for both. Never where data decides a size. */
  const int64_t *appends;
  /* Writes the sizes at which unset carried tensors start. A symbol that is not known must be 0. */
  void (*first_sizes)(const int64_t *symbols, int64_t *out_sizes);
} doppio_rt_entry;

typedef struct doppio_rt_program {
  const char *name;
  const char *compiler_version;
  const char *cpu;          /* the name that the code was tuned for */
  int64_t num_cpu_features; /* what the code needs, by the names in cpu_features.def */
  const char *const *cpu_features;
  int64_t num_entries;
  const doppio_rt_entry *entries;
  int64_t num_state;
  const doppio_rt_tensor *state;
  int64_t num_carried;       /* the last of the state; the sizes of all other state are fixed */
  const int64_t *outer_axes; /* for each of those: the axis that comes first in memory */
  const struct doppio_rt_carrier *carrier; /* doppio_rt_the_carrier, if there are any */
  const void *weights;                     /* in the library's file */
  int64_t weight_bytes;
  int64_t cold_bytes; /* they start with first states and tables, of which a call reads little */
  int64_t keeps_denormals;
  /* Null, or the same model for a machine that lacks some of those features. */
  const struct doppio_rt_program *fallback;
} doppio_rt_program;

/* Does tasks [begin, end) of a kernel. The result does not depend on how the tasks are divided. */
typedef void (*doppio_rt_kernel)(void *arguments, int64_t begin, int64_t end);

/* An input or a result of a custom operator. A result for one of whose sizes the code passes -1 has
 * null `data`: the application chooses those sizes, and the result is made in that `slot`. */
typedef struct doppio_rt_operand {
  int64_t type_code, type_bits, rank;
  int64_t *sizes;
  void *data;
  int64_t slot; /* -1 for all others */
} doppio_rt_operand;

#pragma GCC visibility push(hidden)

/* Generated. An instance may run one of its fallbacks instead. */
extern const doppio_rt_program doppio_rt_this_program;

extern const struct doppio_rt_carrier doppio_rt_the_carrier;

/* What the generated NAME_model returns. */
const struct doppio_model *doppio_rt_model(void);

/* Runs tasks [0, count) and returns when all are done. `grain`, at least 1, is the fewest tasks
 * that are worth handing to a thread. Neighbouring tasks share data. */
void doppio_rt_parallel(void *threads, doppio_rt_kernel kernel, void *arguments, int64_t count,
                        int64_t grain);

/* The same, but with `backwards` each thread does its tasks from the last to the first. A loop that
 * alternates then starts each turn on what the last one left in the cache. */
void doppio_rt_parallel_directed(void *threads, doppio_rt_kernel kernel, void *arguments,
                                 int64_t count, int64_t grain, int64_t backwards);

/* Runs `body` for each turn in [0, count), on any threads. Each has `scratch_bytes` of scratch, and
 * its own copy of the first `num_symbols` symbols, with the turn in `turn_symbol`. Returns null or
 * a message, as `body` does. */
const char *doppio_rt_run_turns(const doppio_rt_frame *frame,
                                const char *(*body)(const doppio_rt_frame *), int64_t count,
                                int64_t turn_symbol, int64_t num_symbols, int64_t scratch_bytes);

/* Precedes each turn of a loop that is not within doppio_rt_run_turns. Returns null, or a message
 * if the call is cancelled. */
const char *doppio_rt_start_turn(void *call);

/* Tells the observer of the step that has run since the last lap. `label` is the step's name,
 * followed by its nodes, both as in doppio_step. */
void doppio_rt_lap(void *watch, const char *label, int64_t flops);

/* Memory whose size data decides. Makes the instance's slot of that number hold at least `bytes`,
 * aligned as the arena is, and keeps its content. Slots grow geometrically. Null on failure, and
 * only then. */
void *doppio_rt_reserve(void *call, int64_t slot, int64_t bytes);

/* Hands over a result for one of whose sizes `plan` wrote -1, since data decides it. `data` lasts
 * only until this returns. Returns null or a message, as `run` does. */
const char *doppio_rt_set_result(void *call, int64_t index, const int64_t *sizes, const void *data);

/* Sums `count` floats of `bits` bits, in place, over all ranks. Returns null or a message. */
const char *doppio_rt_all_reduce(void *call, void *data, int64_t count, int64_t bits);

/* Has the application compute a custom operator, and writes the sizes that it chooses. `operands`
 * has the inputs, and then the results. Returns null or a message. */
const char *doppio_rt_call_operator(void *call, const char *name, doppio_rt_operand *operands,
                                    int64_t num_inputs, int64_t num_results);

/* Writes the positions of `keys` in sorted order. Keys have 64 bits and DLPack's `type_code`; NaN
 * is the largest. Equal keys keep their order, also when `descending`. */
void doppio_rt_argsort(const void *keys, int64_t type_code, int64_t count, int64_t descending,
                       int64_t *out_positions);

#pragma GCC visibility pop

#endif
