#include "frontend/onnx/ops/Stacker.h"

#include "ir/Symbols.h"

namespace doppio::frontend::onnx {

/// The symbols that exist only in the body that is being built.
static llvm::StringSet<> innerSymbols(Builder &builder, const Size &turn,
                                      llvm::ArrayRef<Tensor> initial,
                                      llvm::ArrayRef<Tensor> carried) {
  llvm::StringSet<> symbols;
  auto insert = [&](const Atom &symbol) { symbols.insert(symbol.name); };
  turn.forEachVariable(insert);
  for (auto [outside, inside] : llvm::zip(initial, carried))
    for (auto [first, size] : llvm::zip(outside.spec().shape, inside.spec().shape))
      if (size != first)
        size.forEachVariable(insert);
  for (mlir::Operation &op : *builder.opBuilder().getBlock())
    for (const auto &bound : symbolsBoundWithin(&op))
      symbols.insert(bound.getKey());
  return symbols;
}

Tensors Stacker::append(llvm::ArrayRef<Tensor> values, const Size &turn,
                        llvm::ArrayRef<Tensor> initial, llvm::ArrayRef<Tensor> carried) {
  layouts.clear();
  if (values.empty())
    return {};
  Builder &builder = values.front().builder();
  llvm::StringSet<> inner = innerSymbols(builder, turn, initial, carried);
  Tensors pieces;
  for (const Tensor &value : values) {
    Layout &layout = layouts.emplace_back(Layout{value.shape(), {}});
    for (int64_t axis = 1; axis < value.rank(); ++axis)
      if (mentions(value.size(axis), inner))
        layout.varyingAxes.push_back(axis);
    if (layout.varyingAxes.empty()) {
      pieces.push_back(value);
      continue;
    }
    Tensor sizes = builder.sizes(permute(layout.shape, layout.varyingAxes));
    pieces.push_back(reshape(value, value.numElements()));
    pieces.push_back(broadcastTo(sizes, {value.size(0), sizes.size(0)}));
  }
  return pieces;
}

Tensors Stacker::finish(llvm::ArrayRef<Tensor> appended) const {
  Tensors results;
  for (auto [shape, varyingAxes] : layouts) {
    results.push_back(appended.consume_front());
    if (varyingAxes.empty())
      continue;
    Tensor sizes = appended.consume_front(), largest = reduce(Combine::Max, sizes, 0);
    sizes.builder().check(equal(sizes, largest),
                          "the values that the loop collects differ in shape from turn to turn");
    shape.front() = sizes.size(0);
    for (auto [i, axis] : llvm::enumerate(varyingAxes))
      shape[axis] = bindSize(slice(largest, 1, static_cast<int64_t>(i), 1));
    results.back() = reshape(results.back(), shape);
  }
  return results;
}

} // namespace doppio::frontend::onnx
