#ifndef DOPPIO_PASSES_LONGCONCATS_H
#define DOPPIO_PASSES_LONGCONCATS_H

#include <cstddef>

namespace doppio {

/// A concat of more inputs than this is joined in groups. Each input has code of its own and a
/// place on the stack, while groups that are alike share one kernel.
inline constexpr size_t kMostConcatInputs = 128;

} // namespace doppio

#endif
