/* Generated code assumes rounding to nearest, gradual underflow and no traps, whatever mode the
 * application keeps its threads in. */

#ifndef DOPPIO_RUNTIME_FLOAT_MODE_H
#define DOPPIO_RUNTIME_FLOAT_MODE_H

#include <stdint.h>

#if defined(__x86_64__)

/* MXCSR. Neither generated code nor the libm functions that it calls depend on the x87's mode. */
typedef uint32_t doppio_rt_float_mode;

static inline void doppio_rt_restore_float_mode(doppio_rt_float_mode mode) {
  /* Writing the register can stall the pipeline; reading it is cheap. */
  if (__builtin_ia32_stmxcsr() != mode)
    __builtin_ia32_ldmxcsr(mode);
}

/* Returns the mode to restore. */
static inline doppio_rt_float_mode doppio_rt_enter_default_float_mode(void) {
  const uint32_t default_control = 0x1f80, exception_flags = 0x3f;
  doppio_rt_float_mode mode = __builtin_ia32_stmxcsr();
  if ((mode & ~exception_flags) != default_control)
    __builtin_ia32_ldmxcsr(default_control);
  return mode;
}

#else
#error "The floating-point mode of this architecture is not described."
#endif

#endif
