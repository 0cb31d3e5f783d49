#ifndef DOPPIO_PASSES_BUFFERS_PLACEMENT_H
#define DOPPIO_PASSES_BUFFERS_PLACEMENT_H

#include "ir/Size.h"

namespace doppio {

/// A need for memory during a part of a call.
struct Tenant {
  Size bytes;
  /// The positions of the operation that writes it, and of the last that reads it.
  int64_t first, last;
  Size offset = 0;
};

// Both functions set the offsets of tenants that come in the order of their births, and take about
// n log n steps however many live at once.

/// Each takes the first slot that is free, and gets its code for an offset.
void placeInSlots(llvm::ArrayRef<Tenant *> tenants);

/// Returns the size of the arena.
Size placeInArena(llvm::ArrayRef<Tenant *> tenants);

} // namespace doppio

#endif
