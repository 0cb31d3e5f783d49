// The shapes of register tiles. Packing chooses a panel's width by this model, and the kernel
// emitter then chooses the rows by it.

#ifndef DOPPIO_IR_TILING_H
#define DOPPIO_IR_TILING_H

#include "ir/Ops.h"

namespace doppio {

/// The target on the module around `op`. Throws if there is none.
net::CpuAttr targetOf(mlir::Operation *op);

/// The type in which a CPU computes on `element`.
Element computeElement(Element element);
/// How many such elements fill a vector register.
int64_t lanesOf(net::CpuAttr cpu, Element element);

/// For a product whose result is `rows` by `columns`.
int64_t choosePanelWidth(net::CpuAttr cpu, Element element, const Size &rows, const Size &columns);
int64_t chooseTileRows(net::CpuAttr cpu, Element element, const Size &rows, int64_t panelWidth);

} // namespace doppio

#endif
