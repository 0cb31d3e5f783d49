#ifndef DOPPIO_TOOLS_DOPPIO_EXHAUSTION_H
#define DOPPIO_TOOLS_DOPPIO_EXHAUSTION_H

#include "llvm/ADT/StringRef.h"

namespace doppio {

/// From now on, running out of memory or of this thread's stack removes the temporary files, prints
/// an error in `file`, and ends the process with kError. LLVM can neither unwind nor go on then.
void exitOnExhaustion(llvm::StringRef file);

} // namespace doppio

#endif
