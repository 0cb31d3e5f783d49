/* The C interface of every library that doppio compiles. C99 or C++11, with no other dependency.
 *
 * A *model* is the read-only description, code and weights inside a library. It has one or more
 * *entries*, each with inputs and results, which share the model's *state* tensors. An *instance*
 * holds the state, the working memory and the threads that calls need.
 *
 * Errors     A function that can fail returns a status, and on failure writes the cause to
 *            `out_error` unless that is null. The instance stays usable, with its state unchanged.
 *            The library never aborts, prints or exits.
 * Ownership  Arguments are borrowed for the duration of the call. A model, and all that its
 *            descriptions point to, lives as long as its library is loaded.
 * Threads    A model may be used by any number of threads at once. An instance serves one call at a
 *            time, from any thread; separate instances run concurrently.
 * Versions   Within one DOPPIO_ABI_VERSION, structs and the function table only grow at their end,
 *            so a program and a library need not be built with the same copy of this header. */

#ifndef DOPPIO_H
#define DOPPIO_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DOPPIO_ABI_VERSION 1

/* ---- Errors ---------------------------------------------------------------------------------- */

/* Later versions may add codes. Anything but DOPPIO_OK is a failure. */
typedef int32_t doppio_status;
enum {
  DOPPIO_OK = 0,
  DOPPIO_INVALID_ARGUMENT = 1, /* a null pointer, or a wrong count, type, size or device */
  DOPPIO_NOT_FOUND = 2,        /* nothing has that name, index or path */
  DOPPIO_OUT_OF_MEMORY = 3,
  DOPPIO_UNSUPPORTED = 4,    /* by this machine, or by this version of the library */
  DOPPIO_RUN_FAILED = 5,     /* the net refused the inputs' values, such as an index out of range */
  DOPPIO_BUSY = 6,           /* another call is using the instance */
  DOPPIO_IO_FAILED = 7,      /* a file cannot be read or written, or the all-reduce failed */
  DOPPIO_BAD_CHECKPOINT = 8, /* the file is damaged, or does not fit the model */
  DOPPIO_DEVICE_FAILED = 9,  /* the GPU, its driver or cuBLAS failed; the state may be lost */
  DOPPIO_CANCELLED = 10      /* by doppio_cancel, or by the option `should_cancel` */
};

typedef struct doppio_error {
  char message[1024]; /* one null-terminated line */
} doppio_error;

/* ---- Tensors --------------------------------------------------------------------------------- */

/* A tensor is DLPack's DLTensor. Where dlpack.h was included first, the two are one type. Otherwise
 * they have the same layout and field names, and a pointer to one may be cast to the other. No name
 * of DLPack's is defined here, so any version of dlpack.h can still follow.
 *
 * Every model takes tensors in the host's memory. A CUDA model also takes dense ones on its
 * instance's GPU, or in managed memory. */
#ifdef DLPACK_DLPACK_H_
typedef DLDevice doppio_device;
typedef DLDataType doppio_dtype;
typedef DLTensor doppio_tensor;
#define DOPPIO_DEVICE_CPU kDLCPU
#define DOPPIO_DEVICE_CUDA kDLCUDA
#else
typedef struct doppio_device {
  int32_t device_type;
  int32_t device_id;
} doppio_device;

typedef struct doppio_dtype {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes; /* 1 */
} doppio_dtype;

typedef struct doppio_tensor {
  void *data; /* with any alignment */
  doppio_device device;
  int32_t ndim;
  doppio_dtype dtype;
  int64_t *shape;
  int64_t *strides;     /* in elements, of any sign; null means dense and row-major */
  uint64_t byte_offset; /* from `data` to the first element */
} doppio_tensor;
#define DOPPIO_DEVICE_CPU 1
#define DOPPIO_DEVICE_CUDA 2
#endif

/* DLPack's type codes. A bool has 8 bits. */
enum { DOPPIO_INT = 0, DOPPIO_UINT = 1, DOPPIO_FLOAT = 2, DOPPIO_BFLOAT = 4, DOPPIO_BOOL = 6 };

/* Describes a dense row-major array in the CPU's memory. The result borrows `data` and `sizes`. */
static inline doppio_tensor doppio_dense_tensor(void *data, uint8_t type_code, uint8_t type_bits,
                                                int32_t rank, int64_t *sizes) {
  doppio_tensor tensor;
  memset(&tensor, 0, sizeof tensor);
  tensor.data = data;
  tensor.device.device_type = DOPPIO_DEVICE_CPU;
  tensor.ndim = rank;
  tensor.dtype.code = type_code;
  tensor.dtype.bits = type_bits;
  tensor.dtype.lanes = 1;
  tensor.shape = sizes;
  return tensor;
}

/* ---- Models ---------------------------------------------------------------------------------- */

typedef struct doppio_model doppio_model;

/* Every library exports this function, for dlsym. A program that links its models calls the
 * NAME_model function of each instead, since only those names differ between libraries. */
const doppio_model *doppio_get_model(void);

typedef struct doppio_model_info {
  const char *name;
  const char *compiler_version;
  const char *cpu; /* the processor that the code was compiled for */
  size_t num_entries;
  size_t num_state;
  /* DOPPIO_DEVICE_CPU or DOPPIO_DEVICE_CUDA. A library that predates it gives 0, and is a CPU's. */
  int64_t device_type;
} doppio_model_info;

typedef struct doppio_entry_info {
  const char *name;
  size_t num_inputs;
  size_t num_results;
} doppio_entry_info;

typedef struct doppio_tensor_info {
  const char *name;
  doppio_dtype dtype;
  int32_t rank;
  const int64_t *sizes;          /* -1 where the size is chosen at run time */
  const char *const *size_names; /* there, the size as text ("batch", "2*h"); elsewhere null */
} doppio_tensor_info;

static inline doppio_status doppio_describe_model(const doppio_model *model,
                                                  doppio_model_info *out_info,
                                                  doppio_error *out_error);
static inline doppio_status doppio_describe_entry(const doppio_model *model, size_t index,
                                                  doppio_entry_info *out_info,
                                                  doppio_error *out_error);
static inline doppio_status doppio_describe_input(const doppio_model *model, const char *entry,
                                                  size_t index, doppio_tensor_info *out_info,
                                                  doppio_error *out_error);
static inline doppio_status doppio_describe_result(const doppio_model *model, const char *entry,
                                                   size_t index, doppio_tensor_info *out_info,
                                                   doppio_error *out_error);
static inline doppio_status doppio_describe_state(const doppio_model *model, size_t index,
                                                  doppio_tensor_info *out_info,
                                                  doppio_error *out_error);

/* ---- Instances ------------------------------------------------------------------------------- */

typedef struct doppio_instance doppio_instance;

typedef void (*doppio_task)(void *task_context, int32_t index);

/* Calls task(task_context, i) once for each i in [0, count), and returns when all have returned.
 * Tasks never wait for each other, so they may run on any threads, in any order, or in turn. */
typedef void (*doppio_parallel_for)(void *context, doppio_task task, void *task_context,
                                    int32_t count);

/* Replaces each element of a dense float tensor of rank 1 by its sum over all ranks, which must get
 * the same bits. Every rank makes the same calls in the same order, on the thread that called
 * doppio_run. On failure it may write the cause to `out_error`, which is never null. */
typedef doppio_status (*doppio_all_reduce)(void *context, const doppio_tensor *tensor,
                                           doppio_error *out_error);

/* One use of a custom operator. All tensors are dense, row-major, aligned to their element and in
 * the host's memory, also for a CUDA model. They last until the callback returns. */
typedef struct doppio_custom_call {
  uint32_t struct_size;
  const char *name;
  const doppio_tensor *inputs; /* their elements must not be written */
  size_t num_inputs;
  /* The callback writes all of their elements. They overlap nothing. A size that it chooses is -1,
   * and that result's `data` is null, until it calls doppio_size_result. */
  const doppio_tensor *results;
  size_t num_results;
  doppio_status (*size_result)(struct doppio_custom_call *, size_t index, int32_t rank,
                               const int64_t *sizes, doppio_error *);
} doppio_custom_call;

/* Gives result `index` its sizes and its memory. Fails if `sizes` differs from one that the model
 * fixes, or that was chosen before. Only the callback may call it. */
static inline doppio_status doppio_size_result(doppio_custom_call *call, size_t index, int32_t rank,
                                               const int64_t *sizes, doppio_error *out_error) {
  return call->size_result(call, index, rank, sizes, out_error);
}

/* Computes the custom operators of a model, in the model's order, on the thread that called
 * doppio_run. On failure it may write the cause to `out_error`, which is never null; doppio_run
 * then gives DOPPIO_RUN_FAILED, or DOPPIO_OUT_OF_MEMORY if doppio_size_result did. It may use other
 * instances, but not the one that calls it. */
typedef doppio_status (*doppio_custom_operator)(void *context, doppio_custom_call *call,
                                                doppio_error *out_error);

/* Gives `bytes`, never 0, at a multiple of `alignment`, or null. `alignment` is a power of two that
 * divides `bytes`. Both functions run only within functions of the instance, on the thread that
 * called those, and in any floating-point mode. Memory is given back with the size and the
 * alignment that it was asked for with. */
typedef void *(*doppio_allocate)(void *context, size_t bytes, size_t alignment);
typedef void (*doppio_deallocate)(void *context, void *memory, size_t bytes, size_t alignment);

/* One step that a call has taken. Its texts last as long as the library is loaded. */
typedef struct doppio_step {
  uint32_t struct_size;
  /* 1 in a turn of a parallel loop, which is itself reported when all turns are done; else 0. */
  int32_t depth;
  /* A kernel's symbol, or "copy", "parallel_loop", "all_reduce" or "custom_operator". Steps that
   * have the same name and nodes have this at the same address. */
  const char *name;
  /* The model's nodes that it works for. Each is four null-terminated texts in a row: its phase
   * ("forward", "backward" or "update"), name, type and module path. An empty phase ends them. */
  const char *nodes;
  int64_t begin_ns, end_ns; /* on CLOCK_MONOTONIC */
  int64_t flops;            /* two for each multiply-add of a matmul or a convolution */
} doppio_step;

/* Is told of each step as it ends: at depth 0 on the thread that called doppio_run, while no other
 * works on the call, and at depth 1 on any of the call's threads, several at once. */
typedef void (*doppio_observer)(void *context, const doppio_step *step);

/* Is asked between the turns of a call's loops, on the thread that called doppio_run: a tenth of a
 * second after the first turn, and from then on as often. Anything but 0 cancels the call. */
typedef int32_t (*doppio_should_cancel)(void *context);

/* Start from doppio_default_instance_options(). Zero is the default of every option. */
typedef struct doppio_instance_options {
  uint32_t struct_size;
  /* The most threads that work on a call, the caller's included. Default: as many as the CPUs that
   * the creating thread's affinity and the process's cgroup quota allow. */
  int32_t num_threads;
  /* The application's thread pool, which must outlive the instance. With one, the library starts no
   * thread, and `count` is at most `num_threads`. */
  doppio_parallel_for parallel_for;
  void *parallel_for_context;
  /* What an entry that was compiled with --data-parallel needs. The context must outlive the
   * instance. */
  doppio_all_reduce all_reduce;
  void *all_reduce_context;
  /* The next three are for CUDA models, which use no threads. This is the number of the GPU. */
  int64_t device_id;
  /* A cudaStream_t or CUstream of that GPU's primary context, which must outlive the instance; for
   * the default stream, cudaStreamLegacy. All work is ordered in it, and a function that gets no
   * tensor on the host may return before its work is done. Default: a stream of the instance's own,
   * which follows the default stream's work, and for which every function waits. */
  void *cuda_stream;
  /* An ncclComm_t on that GPU, in place of `all_reduce`. It must outlive the instance. */
  void *nccl_communicator;
  /* What a model with custom operators needs. The context must outlive the instance. */
  doppio_custom_operator custom_operator;
  void *custom_operator_context;
  /* Both or neither: the source of the instance and all of its memory on the host, but for what the
   * system and a GPU's driver hand out, such as threads' stacks. They must outlive the instance. */
  doppio_allocate allocate;
  doppio_deallocate deallocate;
  void *allocator_context;
  /* For profiling a CPU model. The context must outlive the instance. */
  doppio_observer observer;
  void *observer_context;
  /* For deadlines, and a language's own interrupts. The context must outlive the instance. */
  doppio_should_cancel should_cancel;
  void *should_cancel_context;
} doppio_instance_options;

static inline doppio_instance_options doppio_default_instance_options(void) {
  doppio_instance_options options;
  memset(&options, 0, sizeof options);
  options.struct_size = sizeof options;
  return options;
}

/* Makes an instance with the model's initial state. `options` may be null. Fails with
 * DOPPIO_UNSUPPORTED if the processor, the GPU or its driver cannot run the model's code. Sets
 * `*out_instance` to null on failure. */
static inline doppio_status doppio_create_instance(const doppio_model *model,
                                                   const doppio_instance_options *options,
                                                   doppio_instance **out_instance,
                                                   doppio_error *out_error);

/* Ends the instance's threads and frees its memory. No call may be using it. Null is ignored, and
 * so, in the child of a fork, is an instance that another thread was calling. */
static inline void doppio_destroy_instance(doppio_instance *instance);

/* ---- Calls ----------------------------------------------------------------------------------- */

/* Calls an entry. Tensors come in the order in which they are described.
 *
 * Each result is written to the buffer that `results` describes, which must have the result's type
 * and sizes. A result whose `data` is null stays in the instance, for doppio_get_result, and its
 * other fields are ignored; with null `results` and a count of 0, all do. After a failure the
 * results' contents are unspecified. Where data decides a size, a buffer is of use only to a caller
 * who knows what it will be: the call fails if the result turns out to have another.
 *
 * Results may overlap inputs, but not each other or themselves. Tensors that are dense, aligned to
 * their element and apart are used in place by a CPU model; others cost a copy. A call allocates
 * only when it needs more memory than any before it. It computes with rounding to nearest and no
 * traps, and on a CPU takes denormals for zero. Callbacks run in the caller's floating-point mode,
 * which it restores. */
static inline doppio_status doppio_run(doppio_instance *instance, const char *entry,
                                       const doppio_tensor *inputs, size_t num_inputs,
                                       const doppio_tensor *results, size_t num_results,
                                       doppio_error *out_error);

/* Asks the doppio_run that is using the instance to fail with DOPPIO_CANCELLED when one of its
 * loops next starts a turn, and returns at once. A call that has no turn left ends as usual. Any
 * thread, callback or signal handler may call this, until the instance is destroyed.
 *
 * A request never reaches a later call. If none is running, even if one is about to, this gives
 * DOPPIO_NOT_FOUND and does nothing. */
static inline doppio_status doppio_cancel(doppio_instance *instance, doppio_error *out_error);

/* Describes a dense result that the last doppio_run left in the instance. The instance owns its
 * data, shape and strides, which last until the next doppio_run and may be an input of that call.
 * It is on the GPU if an input was, and otherwise on the host. */
static inline doppio_status doppio_get_result(doppio_instance *instance, size_t index,
                                              doppio_tensor *out_tensor, doppio_error *out_error);

/* Gives the sizes that result `index` would have; `rank` is the length of `out_sizes`, and must be
 * the result's rank. Only the inputs' types and sizes are read, so a size that data decides is -1.
 */
static inline doppio_status doppio_get_result_sizes(doppio_instance *instance, const char *entry,
                                                    const doppio_tensor *inputs, size_t num_inputs,
                                                    size_t index, int32_t rank, int64_t *out_sizes,
                                                    doppio_error *out_error);

/* Gives the working memory that a call would need, apart from inputs, results, state, and values
 * whose size data decides. Only the inputs' types and sizes are read. */
static inline doppio_status doppio_get_arena_bytes(doppio_instance *instance, const char *entry,
                                                   const doppio_tensor *inputs, size_t num_inputs,
                                                   size_t *out_bytes, doppio_error *out_error);

/* Gives the working memory that the instance holds after its calls so far: the arena, and the room
 * for values whose size data decides. */
static inline doppio_status doppio_get_working_bytes(doppio_instance *instance, size_t *out_bytes,
                                                     doppio_error *out_error);

/* ---- State ----------------------------------------------------------------------------------- */

/* State that was compiled with --carry is *carried*: each call reads it as an input of the net, and
 * replaces it by a result. It has the input's name and type, and is the only state whose sizes can
 * be chosen at run time. In a new instance it is zeros, and those sizes are 0. While they all are,
 * it is *unset*: the next call starts an axis that grows at 0, and takes the others, such as the
 * batch, from its inputs. A later call whose inputs do not fit the sizes fails. */

/* Makes the carried state what it is in a new instance, and keeps its memory for the calls to come.
 * All other state, such as trained weights, stays as it is. */
static inline doppio_status doppio_reset_carried(doppio_instance *instance,
                                                 doppio_error *out_error);

/* Gives the present sizes of a state tensor; `rank` is the length of `out_sizes`, and must be the
 * tensor's rank. */
static inline doppio_status doppio_get_state_sizes(doppio_instance *instance, const char *name,
                                                   int32_t rank, int64_t *out_sizes,
                                                   doppio_error *out_error);

/* Copy a state tensor to or from the caller's buffer, which must have its type and sizes. Writing
 * may change the sizes that are chosen at run time. */
static inline doppio_status doppio_read_state(doppio_instance *instance, const char *name,
                                              const doppio_tensor *destination,
                                              doppio_error *out_error);
static inline doppio_status doppio_write_state(doppio_instance *instance, const char *name,
                                               const doppio_tensor *source,
                                               doppio_error *out_error);

/* Writes all of the state to a safetensors file. The path holds the old file or the whole new one,
 * whenever the process or the machine stops. */
static inline doppio_status doppio_save_checkpoint(doppio_instance *instance, const char *path,
                                                   doppio_error *out_error);

/* Replaces all of the state, or none of it. The safetensors file must have exactly the state's
 * names, types and fixed sizes. Needs memory for a second copy of the state. */
static inline doppio_status doppio_load_checkpoint(doppio_instance *instance, const char *path,
                                                   doppio_error *out_error);

/* ---- The binary interface ---------------------------------------------------------------------
 * Only bindings for other languages need the rest. A model and an instance each begin with a
 * pointer to their library's table, so no function needs an exported name and any number of
 * libraries can share a process. A description is cut, or padded with zeros, to `info_size`. */

typedef struct doppio_functions {
  uint32_t abi_version;
  uint32_t struct_size;
  doppio_status (*describe_model)(const doppio_model *, size_t info_size, doppio_model_info *,
                                  doppio_error *);
  doppio_status (*describe_entry)(const doppio_model *, size_t index, size_t info_size,
                                  doppio_entry_info *, doppio_error *);
  doppio_status (*describe_input)(const doppio_model *, const char *entry, size_t index,
                                  size_t info_size, doppio_tensor_info *, doppio_error *);
  doppio_status (*describe_result)(const doppio_model *, const char *entry, size_t index,
                                   size_t info_size, doppio_tensor_info *, doppio_error *);
  doppio_status (*describe_state)(const doppio_model *, size_t index, size_t info_size,
                                  doppio_tensor_info *, doppio_error *);
  doppio_status (*create_instance)(const doppio_model *, const doppio_instance_options *,
                                   doppio_instance **, doppio_error *);
  void (*destroy_instance)(doppio_instance *);
  doppio_status (*run)(doppio_instance *, const char *entry, const doppio_tensor *inputs, size_t,
                       const doppio_tensor *results, size_t, doppio_error *);
  doppio_status (*get_result)(doppio_instance *, size_t index, doppio_tensor *, doppio_error *);
  doppio_status (*get_result_sizes)(doppio_instance *, const char *entry, const doppio_tensor *,
                                    size_t, size_t index, int32_t rank, int64_t *, doppio_error *);
  doppio_status (*get_arena_bytes)(doppio_instance *, const char *entry, const doppio_tensor *,
                                   size_t, size_t *, doppio_error *);
  doppio_status (*read_state)(doppio_instance *, const char *name, const doppio_tensor *,
                              doppio_error *);
  doppio_status (*write_state)(doppio_instance *, const char *name, const doppio_tensor *,
                               doppio_error *);
  doppio_status (*get_working_bytes)(doppio_instance *, size_t *, doppio_error *);
  doppio_status (*save_checkpoint)(doppio_instance *, const char *path, doppio_error *);
  doppio_status (*load_checkpoint)(doppio_instance *, const char *path, doppio_error *);
  doppio_status (*reset_carried)(doppio_instance *, doppio_error *);
  doppio_status (*get_state_sizes)(doppio_instance *, const char *name, int32_t rank, int64_t *,
                                   doppio_error *);
  doppio_status (*cancel)(doppio_instance *, doppio_error *);
} doppio_functions;

static inline const doppio_functions *doppio_private_table(const void *handle) {
  const doppio_functions *table;
  memcpy(&table, handle, sizeof(const doppio_functions *));
  return table;
}

static inline doppio_status doppio_private_fail(doppio_status status, const char *message,
                                                doppio_error *out_error) {
  if (out_error)
    memcpy(out_error->message, message, strlen(message) + 1);
  return status;
}

#define DOPPIO_PRIVATE_FORWARD(handle, function, ...)                                              \
  if (!(handle))                                                                                   \
    return doppio_private_fail(DOPPIO_INVALID_ARGUMENT, "the " #handle " is null", out_error);     \
  if (doppio_private_table(handle)->abi_version != DOPPIO_ABI_VERSION)                             \
    return doppio_private_fail(                                                                    \
        DOPPIO_UNSUPPORTED, "the library has another version of doppio's C interface", out_error); \
  if (doppio_private_table(handle)->struct_size <= offsetof(doppio_functions, function))           \
    return doppio_private_fail(                                                                    \
        DOPPIO_UNSUPPORTED,                                                                        \
        "the library is too old for doppio_" #function "; recompile the model", out_error);        \
  return doppio_private_table(handle)->function(handle, __VA_ARGS__)
#define DOPPIO_PRIVATE_CALL(handle, function, ...)                                                 \
  DOPPIO_PRIVATE_FORWARD(handle, function, __VA_ARGS__, out_error)

static inline doppio_status doppio_describe_model(const doppio_model *model,
                                                  doppio_model_info *out_info,
                                                  doppio_error *out_error) {
  DOPPIO_PRIVATE_CALL(model, describe_model, sizeof *out_info, out_info);
}

static inline doppio_status doppio_describe_entry(const doppio_model *model, size_t index,
                                                  doppio_entry_info *out_info,
                                                  doppio_error *out_error) {
  DOPPIO_PRIVATE_CALL(model, describe_entry, index, sizeof *out_info, out_info);
}

static inline doppio_status doppio_describe_input(const doppio_model *model, const char *entry,
                                                  size_t index, doppio_tensor_info *out_info,
                                                  doppio_error *out_error) {
  DOPPIO_PRIVATE_CALL(model, describe_input, entry, index, sizeof *out_info, out_info);
}

static inline doppio_status doppio_describe_result(const doppio_model *model, const char *entry,
                                                   size_t index, doppio_tensor_info *out_info,
                                                   doppio_error *out_error) {
  DOPPIO_PRIVATE_CALL(model, describe_result, entry, index, sizeof *out_info, out_info);
}

static inline doppio_status doppio_describe_state(const doppio_model *model, size_t index,
                                                  doppio_tensor_info *out_info,
                                                  doppio_error *out_error) {
  DOPPIO_PRIVATE_CALL(model, describe_state, index, sizeof *out_info, out_info);
}

static inline doppio_status doppio_create_instance(const doppio_model *model,
                                                   const doppio_instance_options *options,
                                                   doppio_instance **out_instance,
                                                   doppio_error *out_error) {
  if (out_instance)
    *out_instance = NULL;
  DOPPIO_PRIVATE_CALL(model, create_instance, options, out_instance);
}

static inline void doppio_destroy_instance(doppio_instance *instance) {
  if (instance)
    doppio_private_table(instance)->destroy_instance(instance);
}

static inline doppio_status doppio_run(doppio_instance *instance, const char *entry,
                                       const doppio_tensor *inputs, size_t num_inputs,
                                       const doppio_tensor *results, size_t num_results,
                                       doppio_error *out_error) {
  DOPPIO_PRIVATE_CALL(instance, run, entry, inputs, num_inputs, results, num_results);
}

static inline doppio_status doppio_get_result(doppio_instance *instance, size_t index,
                                              doppio_tensor *out_tensor, doppio_error *out_error) {
  DOPPIO_PRIVATE_CALL(instance, get_result, index, out_tensor);
}

static inline doppio_status doppio_get_result_sizes(doppio_instance *instance, const char *entry,
                                                    const doppio_tensor *inputs, size_t num_inputs,
                                                    size_t index, int32_t rank, int64_t *out_sizes,
                                                    doppio_error *out_error) {
  DOPPIO_PRIVATE_CALL(instance, get_result_sizes, entry, inputs, num_inputs, index, rank,
                      out_sizes);
}

static inline doppio_status doppio_get_arena_bytes(doppio_instance *instance, const char *entry,
                                                   const doppio_tensor *inputs, size_t num_inputs,
                                                   size_t *out_bytes, doppio_error *out_error) {
  DOPPIO_PRIVATE_CALL(instance, get_arena_bytes, entry, inputs, num_inputs, out_bytes);
}

static inline doppio_status doppio_read_state(doppio_instance *instance, const char *name,
                                              const doppio_tensor *destination,
                                              doppio_error *out_error) {
  DOPPIO_PRIVATE_CALL(instance, read_state, name, destination);
}

static inline doppio_status doppio_write_state(doppio_instance *instance, const char *name,
                                               const doppio_tensor *source,
                                               doppio_error *out_error) {
  DOPPIO_PRIVATE_CALL(instance, write_state, name, source);
}

static inline doppio_status doppio_get_working_bytes(doppio_instance *instance, size_t *out_bytes,
                                                     doppio_error *out_error) {
  DOPPIO_PRIVATE_CALL(instance, get_working_bytes, out_bytes);
}

static inline doppio_status doppio_save_checkpoint(doppio_instance *instance, const char *path,
                                                   doppio_error *out_error) {
  DOPPIO_PRIVATE_CALL(instance, save_checkpoint, path);
}

static inline doppio_status doppio_load_checkpoint(doppio_instance *instance, const char *path,
                                                   doppio_error *out_error) {
  DOPPIO_PRIVATE_CALL(instance, load_checkpoint, path);
}

static inline doppio_status doppio_reset_carried(doppio_instance *instance,
                                                 doppio_error *out_error) {
  DOPPIO_PRIVATE_FORWARD(instance, reset_carried, out_error);
}

static inline doppio_status doppio_get_state_sizes(doppio_instance *instance, const char *name,
                                                   int32_t rank, int64_t *out_sizes,
                                                   doppio_error *out_error) {
  DOPPIO_PRIVATE_CALL(instance, get_state_sizes, name, rank, out_sizes);
}

static inline doppio_status doppio_cancel(doppio_instance *instance, doppio_error *out_error) {
  DOPPIO_PRIVATE_FORWARD(instance, cancel, out_error);
}

#undef DOPPIO_PRIVATE_CALL
#undef DOPPIO_PRIVATE_FORWARD

#ifdef __cplusplus
}
#endif

#endif /* DOPPIO_H */
