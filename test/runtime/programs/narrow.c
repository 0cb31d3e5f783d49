/* Conversions of 16-bit floats, which LLVM turns into calls of the runtime's helpers. */

#include "runtime/program.h"

const doppio_rt_program doppio_rt_this_program = {"narrow"};

#define CONVERSION(name, From, To)                                                                 \
  void name(const From from[], To to[], int count) {                                               \
    for (int i = 0; i < count; ++i)                                                                \
      to[i] = (To)from[i];                                                                         \
  }

CONVERSION(f16_to_f32, _Float16, float)
CONVERSION(f16_to_f64, _Float16, double)
CONVERSION(f32_to_f16, float, _Float16)
CONVERSION(f64_to_f16, double, _Float16)
CONVERSION(f32_to_bf16, float, __bf16)
CONVERSION(f64_to_bf16, double, __bf16)
