/* The working memory whose size data decides, which doppio_rt_reserve hands out. */

#ifndef DOPPIO_RUNTIME_SLOTS_H
#define DOPPIO_RUNTIME_SLOTS_H

#include "runtime/include/doppio.h"

size_t doppio_rt_slot_bytes(const doppio_instance *instance);

void doppio_rt_release_slots(doppio_instance *instance);

#endif
