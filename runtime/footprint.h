/* Which bytes a caller's tensor takes. Its sizes must have been checked, and none may be 0. */

#ifndef DOPPIO_RUNTIME_FOOTPRINT_H
#define DOPPIO_RUNTIME_FOOTPRINT_H

#include "runtime/include/doppio.h"

#include <stdbool.h>

/* From a tensor's lowest byte to its highest. */
typedef struct doppio_rt_span {
  const char *begin;
  size_t bytes;
} doppio_rt_span;

/* Has no bytes if the strides or the offset lead to what cannot be an address. */
doppio_rt_span doppio_rt_span_of(const doppio_tensor *tensor);

/* Whether each axis steps over all that the axes with shorter strides reach, so that no two
 * elements meet. That holds for any slice, transpose or reversal of a dense array. The tensor must
 * have a span. */
bool doppio_rt_axes_nest(const doppio_tensor *tensor);

/* Whether two tensors, whose axes nest, have a byte in common. */
bool doppio_rt_share_a_byte(const doppio_tensor *a, const doppio_tensor *b);

#endif
