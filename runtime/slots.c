#include "runtime/slots.h"

#include "runtime/call.h"
#include "runtime/instance.h"

static doppio_rt_block *slots_of(const doppio_instance *instance) {
  return (doppio_rt_block *)instance->slots.data;
}

static size_t count_slots(const doppio_instance *instance) {
  return instance->slots.capacity / sizeof(doppio_rt_block);
}

static doppio_rt_block *find_slot(doppio_instance *instance, size_t slot) {
  doppio_rt_block *table = &instance->slots;
  size_t used = table->capacity;
  if (slot >= count_slots(instance)) {
    if (!doppio_rt_extend(table, (slot + 1) * sizeof(doppio_rt_block), &instance->allocator))
      return NULL;
    memset(table->data + used, 0, table->capacity - used);
  }
  return &slots_of(instance)[slot];
}

void *doppio_rt_reserve(void *opaque_call, int64_t slot, int64_t bytes) {
  doppio_rt_call *call = opaque_call;
  doppio_rt_block *block = find_slot(call->instance, (size_t)slot);
  if (block && doppio_rt_extend_on(block, bytes ? (size_t)bytes : 1, call->instance->device))
    return block->data;
  call->unavailable_bytes = bytes ? (size_t)bytes : 1;
  return NULL;
}

size_t doppio_rt_slot_bytes(const doppio_instance *instance) {
  size_t bytes = 0;
  for (size_t i = 0; i < count_slots(instance); ++i)
    bytes += slots_of(instance)[i].capacity;
  return bytes;
}

void doppio_rt_release_slots(doppio_instance *instance) {
  for (size_t i = 0; i < count_slots(instance); ++i)
    doppio_rt_release_on(&slots_of(instance)[i], instance->device);
  doppio_rt_release(&instance->slots, &instance->allocator);
}
