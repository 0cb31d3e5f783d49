#include "runtime/call.h"

#include "runtime/cancel.h"
#include "runtime/carried.h"
#include "runtime/float_mode.h"
#include "runtime/instance.h"
#include "runtime/model.h"
#include "runtime/tensor.h"
#include "runtime/watch.h"

#include <inttypes.h>

typedef doppio_rt_call call;

/* Null if nothing is carried. */
static const doppio_rt_carrier *carrier_of(const call *call) {
  return call->instance->program->carrier;
}

/* ---- Sizes ----------------------------------------------------------------------------------- */

static doppio_status check_count(const call *call, const char *role,
                                 const doppio_rt_tensor *declared, int64_t count,
                                 const doppio_tensor *given, size_t given_count) {
  if (given_count == (size_t)count)
    return given || count == 0 ? DOPPIO_OK
                               : doppio_rt_fail(call->error, DOPPIO_INVALID_ARGUMENT,
                                                "the array of %ss is null", role);
  doppio_rt_fail(call->error, DOPPIO_INVALID_ARGUMENT, "entry '%s' has %" PRId64 " %s%s, not %zu",
                 call->entry->name, count, role, count == 1 ? "" : "s", given_count);
  for (int64_t i = 0; i < count; ++i)
    doppio_rt_append(call->error, "%s '%s'", i ? "," : ":", declared[i].name);
  return DOPPIO_INVALID_ARGUMENT;
}

static const doppio_rt_tensor *first_input_with(const doppio_rt_entry *entry, int64_t symbol) {
  for (const doppio_rt_tensor *input = entry->inputs;; ++input)
    for (int64_t axis = 0; axis < input->rank; ++axis)
      if (input->sizes[axis] < 0 && input->symbols[axis] == symbol)
        return input;
}

static const char *role_of(const doppio_rt_entry *entry, const doppio_rt_tensor *input) {
  return input - entry->inputs < entry->num_inputs ? "input" : "carried state";
}

doppio_status doppio_rt_bind_sizes(const call *call, const doppio_rt_tensor *input,
                                   const int64_t *sizes) {
  const doppio_rt_entry *entry = call->entry;
  int64_t *symbols = call->instance->symbols;
  for (int64_t axis = 0; axis < input->rank; ++axis) {
    if (input->sizes[axis] >= 0)
      continue;
    int64_t symbol = input->symbols[axis];
    if (symbols[symbol] >= 0 && symbols[symbol] != sizes[axis]) {
      const doppio_rt_tensor *first = first_input_with(entry, symbol);
      return doppio_rt_fail(
          call->error, DOPPIO_INVALID_ARGUMENT,
          "%s '%s' has %s = %" PRId64 " on axis %" PRId64 ", but %s '%s' has %s = %" PRId64,
          role_of(entry, input), input->name, input->size_names[axis], sizes[axis], axis,
          role_of(entry, first), first->name, input->size_names[axis], symbols[symbol]);
    }
    symbols[symbol] = sizes[axis];
  }
  return DOPPIO_OK;
}

static doppio_status bind_symbols(const call *call) {
  const doppio_rt_entry *entry = call->entry;
  for (int64_t i = 0; i < entry->num_symbols; ++i)
    call->instance->symbols[i] = -1;
  for (int64_t i = 0; i < entry->num_inputs; ++i) {
    const doppio_rt_tensor *input = &entry->inputs[i];
    DOPPIO_RT_TRY(
        doppio_rt_check_type("input", input, input->sizes, &call->inputs[i], call->error));
    DOPPIO_RT_TRY(doppio_rt_bind_sizes(call, input, call->inputs[i].shape));
  }
  return carrier_of(call) ? carrier_of(call)->bind(call) : DOPPIO_OK;
}

/* Finds the entry, and from the inputs' sizes the results' and the arena's. */
static doppio_status plan(call *call, const char *entry_name, size_t num_inputs) {
  doppio_instance *instance = call->instance;
  DOPPIO_RT_TRY(doppio_rt_find_entry(instance->program, entry_name, &call->entry, call->error));
  const doppio_rt_entry *entry = call->entry;
  DOPPIO_RT_TRY(
      check_count(call, "input", entry->inputs, entry->num_inputs, call->inputs, num_inputs));
  DOPPIO_RT_TRY(bind_symbols(call));

  doppio_rt_arena_bytes bytes = {0};
  doppio_rt_float_mode mode = doppio_rt_enter_float_mode(DOPPIO_RT_STANDARD_MODE);
  const char *refusal = entry->plan(instance->symbols, instance->planned_sizes, &bytes);
  doppio_rt_restore_float_mode(mode);
  call->scratch_offset = (size_t)bytes.shared;
  if (__builtin_mul_overflow(bytes.per_thread, instance->threads.count, &call->arena_bytes) ||
      __builtin_add_overflow(call->arena_bytes, bytes.shared, &call->arena_bytes))
    call->arena_bytes = SIZE_MAX;
  if (!refusal)
    return DOPPIO_OK;
  doppio_rt_fail(call->error, DOPPIO_INVALID_ARGUMENT, "%s", refusal);
  if (carrier_of(call))
    carrier_of(call)->blame(call);
  for (int64_t i = 0; i < entry->num_symbols; ++i)
    doppio_rt_append(call->error, "%s%s = %" PRId64 "%s", i ? ", " : " (", entry->symbol_names[i],
                     instance->symbols[i], i + 1 == entry->num_symbols ? ")" : "");
  return DOPPIO_INVALID_ARGUMENT;
}

/* ---- Places ---------------------------------------------------------------------------------- */

static bool overlaps_held(const doppio_instance *instance, const void *data, size_t bytes) {
  return doppio_rt_overlap(data, bytes, instance->held.data, instance->held.capacity) ||
         doppio_rt_overlap(data, bytes, instance->held_late.data, instance->held_late.capacity);
}

static bool is_held(const doppio_rt_place *place) {
  return place->kind == DOPPIO_RT_HELD || place->kind == DOPPIO_RT_HELD_LATE;
}

static bool is_dense_and_aligned(const doppio_tensor *tensor) {
  uintptr_t misalignment =
      (uintptr_t)doppio_rt_first_element(tensor) & (tensor->dtype.bits / 8 - 1);
  return misalignment == 0 && doppio_rt_is_dense(tensor);
}

/* A device that is not the host has every tensor staged. Its commands then have the same addresses
 * on each call, wherever the caller's tensors are. */
static void stage(call *call, doppio_rt_place *place) {
  place->kind = DOPPIO_RT_STAGED;
  place->offset = call->staging_bytes;
  call->staging_bytes = doppio_rt_offset_after(place->offset, place->bytes);
}

static void hold(call *call, doppio_rt_place *place, size_t bytes) {
  place->kind = DOPPIO_RT_HELD;
  place->bytes = bytes;
  place->offset = call->held_bytes;
  /* An empty result takes room too, so that the caller never gets null data. */
  call->held_bytes = doppio_rt_offset_after(place->offset, bytes ? bytes : 1);
}

static doppio_status place_input(call *call, int64_t index) {
  doppio_instance *instance = call->instance;
  const doppio_rt_tensor *declared = &call->entry->inputs[index];
  const doppio_tensor *given = &call->inputs[index];
  DOPPIO_RT_TRY(
      doppio_rt_check_buffer("input", declared, given, false, call->error, instance->device));
  doppio_rt_place *place = &instance->input_places[index];
  *place = (doppio_rt_place){DOPPIO_RT_IN_PLACE, doppio_rt_dense_bytes(declared, given->shape)};
  void *data = instance->inputs[index] = doppio_rt_first_element(given);
  if (!doppio_rt_device_is_host() ||
      (place->bytes &&
       (!is_dense_and_aligned(given) || overlaps_held(instance, data, place->bytes))))
    stage(call, place);
  return DOPPIO_OK;
}

/* Staged inputs do not count: they are copied before any result is written. */
static bool overlaps_input(const call *call, const void *data, size_t bytes) {
  const doppio_instance *instance = call->instance;
  for (int64_t i = 0; i < call->entry->num_inputs; ++i)
    if (instance->input_places[i].kind == DOPPIO_RT_IN_PLACE &&
        doppio_rt_overlap(data, bytes, instance->inputs[i], instance->input_places[i].bytes))
      return true;
  return false;
}

/* Strided results may interleave, and yet share no element. */
static doppio_status check_apart_from_earlier_results(const call *call, int64_t index) {
  const doppio_rt_place *places = call->instance->result_places;
  doppio_rt_span span = places[index].span;
  for (int64_t i = 0; i < index; ++i)
    if (doppio_rt_overlap(places[i].span.begin, places[i].span.bytes, span.begin, span.bytes) &&
        doppio_rt_share_a_byte(&call->results[i], &call->results[index]))
      return doppio_rt_fail(call->error, DOPPIO_INVALID_ARGUMENT, "results '%s' and '%s' overlap",
                            call->entry->results[i].name, call->entry->results[index].name);
  return DOPPIO_OK;
}

static doppio_status place_result(call *call, int64_t index, size_t first_size) {
  doppio_instance *instance = call->instance;
  const doppio_rt_tensor *declared = &call->entry->results[index];
  const int64_t *sizes = instance->planned_sizes + first_size;
  doppio_rt_place *place = &instance->result_places[index];
  *place = (doppio_rt_place){DOPPIO_RT_IN_PLACE, .first_size = first_size};
  if (!call->results || !call->results[index].data) {
    if (doppio_rt_data_decides(declared, sizes))
      place->kind = DOPPIO_RT_HELD_LATE;
    else
      hold(call, place, doppio_rt_dense_bytes(declared, sizes));
    return DOPPIO_OK;
  }

  const doppio_tensor *given = &call->results[index];
  DOPPIO_RT_TRY(doppio_rt_check_type("result", declared, sizes, given, call->error));
  DOPPIO_RT_TRY(
      doppio_rt_check_buffer("result", declared, given, true, call->error, instance->device));
  place->bytes = doppio_rt_dense_bytes(declared, given->shape);
  void *data = instance->results[index] = doppio_rt_first_element(given);
  if (place->bytes)
    place->span = doppio_rt_span_of(given);
  if (overlaps_held(instance, data, 1))
    return doppio_rt_fail_inside(declared, call->error);
  DOPPIO_RT_TRY(check_apart_from_earlier_results(call, index));
  if (!doppio_rt_device_is_host() ||
      (place->bytes && (!is_dense_and_aligned(given) || overlaps_input(call, data, place->bytes))))
    stage(call, place);
  return DOPPIO_OK;
}

static doppio_status place_tensors(call *call) {
  for (int64_t i = 0; i < call->entry->num_inputs; ++i)
    DOPPIO_RT_TRY(place_input(call, i));
  size_t first_size = 0;
  for (int64_t i = 0; i < call->entry->num_results; ++i) {
    DOPPIO_RT_TRY(place_result(call, i, first_size));
    first_size += (size_t)call->entry->results[i].rank;
  }
  return DOPPIO_OK;
}

/* ---- Running --------------------------------------------------------------------------------- */

static void append_names(doppio_error *error, const char *role, const doppio_rt_tensor *declared,
                         const doppio_rt_place *places, int64_t count, unsigned kind) {
  for (int64_t i = 0; i < count; ++i)
    if (places[i].kind == kind)
      doppio_rt_append(error, "; %s '%s' takes %zu", role, declared[i].name, places[i].bytes);
}

__attribute__((cold)) static doppio_status fail_allocation(const call *call, unsigned kind,
                                                           size_t bytes) {
  const doppio_rt_entry *entry = call->entry;
  doppio_rt_fail(call->error, DOPPIO_OUT_OF_MEMORY, "cannot allocate %zu bytes for %s", bytes,
                 kind == DOPPIO_RT_HELD ? "results" : "dense copies");
  append_names(call->error, "input", entry->inputs, call->instance->input_places, entry->num_inputs,
               kind);
  append_names(call->error, "result", entry->results, call->instance->result_places,
               entry->num_results, kind);
  return DOPPIO_OUT_OF_MEMORY;
}

static doppio_status fill_frame(const call *call) {
  doppio_instance *instance = call->instance;
  if (!doppio_rt_make_room_on(&instance->arena, call->arena_bytes, instance->device))
    return doppio_rt_fail(call->error, DOPPIO_OUT_OF_MEMORY,
                          "cannot allocate %zu bytes for the arena", call->arena_bytes);
  if (!doppio_rt_make_room_on(&instance->staging, call->staging_bytes, instance->device))
    return fail_allocation(call, DOPPIO_RT_STAGED, call->staging_bytes);
  for (int64_t i = 0; i < call->entry->num_inputs; ++i) {
    const doppio_rt_place *place = &instance->input_places[i];
    if (place->kind == DOPPIO_RT_STAGED) {
      instance->inputs[i] = instance->staging.data + place->offset;
      doppio_rt_copy_in(&call->inputs[i], instance->inputs[i], instance->device);
    }
  }

  /* Only now may the last call's results go: they can be this call's inputs. */
  if (!doppio_rt_make_room_on(&instance->held, call->held_bytes, instance->device))
    return fail_allocation(call, DOPPIO_RT_HELD, call->held_bytes);
  for (int64_t i = 0; i < call->entry->num_results; ++i) {
    const doppio_rt_place *place = &instance->result_places[i];
    if (place->kind == DOPPIO_RT_STAGED)
      instance->results[i] = instance->staging.data + place->offset;
    else if (place->kind == DOPPIO_RT_HELD)
      instance->results[i] = instance->held.data + place->offset;
  }
  return DOPPIO_OK;
}

const char *doppio_rt_set_result(void *opaque_call, int64_t index, const int64_t *sizes,
                                 const void *data) {
  call *call = opaque_call;
  if (index >= call->entry->num_results) {
    doppio_status status =
        carrier_of(call)->set_result(call, index - call->entry->num_results, sizes, data);
    return status == DOPPIO_OK ? NULL : doppio_rt_refuse(call, status);
  }
  doppio_instance *instance = call->instance;
  const doppio_rt_tensor *declared = &call->entry->results[index];
  doppio_rt_place *place = &instance->result_places[index];
  size_t bytes = doppio_rt_dense_bytes(declared, sizes);
  void *destination = instance->results[index];
  if (place->kind == DOPPIO_RT_HELD_LATE) {
    place->offset = call->held_late_bytes;
    call->held_late_bytes = doppio_rt_offset_after(place->offset, bytes ? bytes : 1);
    if (!doppio_rt_extend_on(&instance->held_late, call->held_late_bytes, instance->device))
      return doppio_rt_refuse(call, doppio_rt_fail(call->error, DOPPIO_OUT_OF_MEMORY,
                                                   "cannot allocate %zu bytes for result '%s'",
                                                   bytes, declared->name));
    doppio_status status = doppio_rt_expect_held_results(call);
    if (status != DOPPIO_OK)
      return doppio_rt_refuse(call, status);
    destination = instance->held_late.data + place->offset;
  } else if (!is_held(place) &&
             doppio_rt_check_type("result", declared, sizes, &call->results[index], call->error) !=
                 DOPPIO_OK) {
    doppio_rt_append(call->error,
                     "; data decides its sizes, so pass null data to leave it in the instance");
    return doppio_rt_refuse(call, DOPPIO_INVALID_ARGUMENT);
  }
  memcpy(instance->planned_sizes + place->first_size, sizes,
         (size_t)declared->rank * sizeof *sizes);
  doppio_rt_copy_on(destination, data, bytes, instance->device);
  return NULL;
}

static doppio_status deliver_results(const call *call) {
  doppio_instance *instance = call->instance;
  size_t num_sizes = 0;
  for (int64_t i = 0; i < call->entry->num_results; ++i) {
    const doppio_rt_place *place = &instance->result_places[i];
    if (place->kind == DOPPIO_RT_STAGED)
      doppio_rt_copy_out(&call->results[i], instance->results[i], instance->device);
    else if (place->kind == DOPPIO_RT_HELD_LATE)
      instance->results[i] = instance->held_late.data + place->offset;
    num_sizes += (size_t)call->entry->results[i].rank;
  }
  DOPPIO_RT_TRY(doppio_rt_finish_call(call));
  if (call->held_bytes || call->held_late_bytes)
    memcpy(instance->held_sizes, instance->planned_sizes, num_sizes * sizeof(int64_t));
  instance->last_entry = call->entry;
  return DOPPIO_OK;
}

static doppio_status run(call *call, const char *entry_name, size_t num_inputs,
                         size_t num_results) {
  doppio_instance *instance = call->instance;
  instance->last_entry = NULL;
  DOPPIO_RT_TRY(plan(call, entry_name, num_inputs));
  const doppio_rt_entry *entry = call->entry;
  if (call->results || num_results)
    DOPPIO_RT_TRY(check_count(call, "result", entry->results, entry->num_results, call->results,
                              num_results));
  DOPPIO_RT_TRY(place_tensors(call));
  DOPPIO_RT_TRY(fill_frame(call));
  if (carrier_of(call))
    DOPPIO_RT_TRY(carrier_of(call)->place(call));
  DOPPIO_RT_TRY(doppio_rt_start_call(call));

  doppio_rt_frame frame = {instance->symbols,
                           instance->inputs,
                           instance->results,
                           instance->state,
                           instance->arena.data,
                           &instance->threads,
                           call,
                           instance->arena.data ? instance->arena.data + call->scratch_offset
                                                : NULL};
  doppio_rt_watch watch;
  if (instance->observer)
    frame.watch = doppio_rt_start_watch(&watch, instance, 0);
  /* A GPU's host computes little, and calls a driver that expects the standard mode. */
  instance->threads.callers_mode = doppio_rt_enter_float_mode(
      doppio_rt_device_is_host() ? doppio_rt_mode_of_kernels() : DOPPIO_RT_STANDARD_MODE);
  const char *refusal = entry->run(&frame);
  doppio_rt_restore_float_mode(instance->threads.callers_mode);
  DOPPIO_RT_TRY(call->failure);
  if (refusal && call->unavailable_bytes)
    return doppio_rt_fail(call->error, DOPPIO_OUT_OF_MEMORY, "%s (%zu bytes)", refusal,
                          call->unavailable_bytes);
  if (refusal)
    return doppio_rt_fail(call->error, DOPPIO_RUN_FAILED, "%s", refusal);
  DOPPIO_RT_TRY(deliver_results(call));
  if (carrier_of(call))
    carrier_of(call)->commit(call);
  return DOPPIO_OK;
}

doppio_status doppio_rt_run(doppio_instance *instance, const char *entry,
                            const doppio_tensor *inputs, size_t num_inputs,
                            const doppio_tensor *results, size_t num_results, doppio_error *error) {
  DOPPIO_RT_TRY(doppio_rt_enter_device(instance, error));
  call call = {instance, inputs, results, error};
  atomic_store_explicit(&instance->progress, DOPPIO_RT_RUNNING, memory_order_relaxed);
  doppio_status status = run(&call, entry, num_inputs, num_results);
  atomic_store_explicit(&instance->progress, DOPPIO_RT_IDLE, memory_order_relaxed);
  return doppio_rt_leave_device(instance, status, error);
}

/* ---- Questions ------------------------------------------------------------------------------- */

static doppio_status get_result(doppio_instance *instance, size_t index, doppio_tensor *out_tensor,
                                doppio_error *error) {
  const doppio_rt_entry *entry = instance->last_entry;
  if (!entry)
    return doppio_rt_fail(error, DOPPIO_NOT_FOUND,
                          "there are no results: no call was made, or the last one failed");
  DOPPIO_RT_TRY(doppio_rt_check_index("result", index, entry->num_results, error));
  const doppio_rt_tensor *declared = &entry->results[index];
  const doppio_rt_place *place = &instance->result_places[index];
  if (!is_held(place))
    return doppio_rt_fail(error, DOPPIO_NOT_FOUND, "result '%s' went to the caller's buffer",
                          declared->name);

  *out_tensor = doppio_rt_describe_dense(declared, instance->held_sizes + place->first_size,
                                         instance->results[index]);
  out_tensor->device = instance->held_device;
  /* DLPack's later versions require strides even of a dense tensor. */
  out_tensor->strides = instance->held_strides + place->first_size;
  uint64_t stride = 1;
  for (int64_t axis = declared->rank - 1; axis >= 0; --axis) {
    out_tensor->strides[axis] = (int64_t)stride;
    stride *= (uint64_t)out_tensor->shape[axis];
  }
  return DOPPIO_OK;
}

doppio_status doppio_rt_get_result(doppio_instance *instance, size_t index,
                                   doppio_tensor *out_tensor, doppio_error *error) {
  if (!out_tensor)
    return doppio_rt_fail_null(error, "out_tensor");
  DOPPIO_RT_TRY(doppio_rt_enter(instance, error));
  return doppio_rt_leave(instance, get_result(instance, index, out_tensor, error));
}

static doppio_status copy_planned_sizes(const call *call, size_t index, int32_t rank,
                                        int64_t *out_sizes) {
  const doppio_rt_tensor *results = call->entry->results;
  DOPPIO_RT_TRY(doppio_rt_check_index("result", index, call->entry->num_results, call->error));
  const int64_t *sizes = call->instance->planned_sizes;
  for (size_t i = 0; i < index; ++i)
    sizes += results[i].rank;
  return doppio_rt_copy_sizes("result", &results[index], sizes, rank, out_sizes, call->error);
}

doppio_status doppio_rt_get_result_sizes(doppio_instance *instance, const char *entry,
                                         const doppio_tensor *inputs, size_t num_inputs,
                                         size_t index, int32_t rank, int64_t *out_sizes,
                                         doppio_error *error) {
  if (rank > 0 && !out_sizes)
    return doppio_rt_fail_null(error, "out_sizes");
  DOPPIO_RT_TRY(doppio_rt_enter(instance, error));
  call call = {instance, inputs, NULL, error};
  doppio_status status = plan(&call, entry, num_inputs);
  if (status == DOPPIO_OK)
    status = copy_planned_sizes(&call, index, rank, out_sizes);
  return doppio_rt_leave(instance, status);
}

doppio_status doppio_rt_get_arena_bytes(doppio_instance *instance, const char *entry,
                                        const doppio_tensor *inputs, size_t num_inputs,
                                        size_t *out_bytes, doppio_error *error) {
  if (!out_bytes)
    return doppio_rt_fail_null(error, "out_bytes");
  DOPPIO_RT_TRY(doppio_rt_enter(instance, error));
  call call = {instance, inputs, NULL, error};
  doppio_status status = plan(&call, entry, num_inputs);
  if (status == DOPPIO_OK)
    *out_bytes = call.arena_bytes;
  return doppio_rt_leave(instance, status);
}
