// Changes to a loop that make a new operation of it.

#ifndef DOPPIO_PASSES_LOOPS_EDITING_H
#define DOPPIO_PASSES_LOOPS_EDITING_H

#include "ir/Ops.h"
#include "ir/builder/Control.h"

namespace doppio {

/// Replaces `loop` by one that also appends `pieces`, whose joined values are its last results.
net::LoopOp appendPieces(net::LoopOp loop, mlir::ValueRange pieces);

/// Writes a copy of the loop's body, for the turn with that number.
LoopValues copyTurn(Builder &builder, net::LoopOp loop, const Size &turn,
                    llvm::ArrayRef<Tensor> carried);
void replaceLoop(net::LoopOp loop, const LoopValues &results);

/// Whether the number of turns is known beforehand, and all turns carry and append the same sizes.
bool isRegular(net::LoopOp loop);

/// Cuts a regular loop into an outer one over blocks of `turns` turns, and an inner one, which is
/// returned.
net::LoopOp cutIntoBlocks(net::LoopOp loop, const Size &turns, bool recompute);

} // namespace doppio

#endif
