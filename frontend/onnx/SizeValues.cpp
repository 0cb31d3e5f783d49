#include "frontend/onnx/SizeValues.h"

#include "ir/Error.h"
#include "ir/Limits.h"
#include "ir/Ops.h"
#include "ir/builder/Control.h"

namespace doppio::frontend::onnx {

static void collect(const Tensor &list, Tensors &entries) {
  Builder &builder = list.builder();
  if (std::optional<Shape> known = tryEvaluateSizes(list)) {
    for (const Size &size : *known)
      entries.push_back(builder.scalar(size));
    return;
  }
  mlir::Operation *op = list.value().getDefiningOp();
  bool widens = llvm::isa_and_nonnull<net::ConvertOp>(op) && list.element() == Element::I64 &&
                isInteger(builder.wrap(op->getOperand(0)).element());
  if (widens || (llvm::isa_and_nonnull<net::ConcatOp>(op) && list.rank() == 1)) {
    for (const Tensor &part : builder.wrapAll(op->getOperands()))
      collect(part, entries);
    return;
  }
  Tensor flat = reshape(convert(list, Element::I64), list.numElements());
  for (int64_t i = 0; i < list.numElements().value(); ++i)
    entries.push_back(squeeze(slice(flat, 0, i, 1), 0));
}

Tensors entriesOf(const Tensor &list, const llvm::Twine &what) {
  if (!isInteger(list.element()))
    fail("{0} must be integers, not {1}", what.str(), list.spec());
  if (!isStatic(list.shape()) || list.numElements().value() > kMaxComputedSizes)
    fail("{0} must be a short list of fixed length, but is {1}", what.str(), list.spec());
  Tensors entries;
  collect(list, entries);
  return entries;
}

Shape readSizes(llvm::ArrayRef<Tensor> entries, const llvm::Twine &what, Span span) {
  constexpr int64_t kMax = Size::kMaxSymbol;
  Shape sizes;
  Tensor volume;
  for (const Tensor &entry : entries) {
    if (std::optional<Shape> known = tryEvaluateSizes(entry)) {
      sizes.push_back(known->front());
      continue;
    }
    if (span != Span::Bound)
      entry.builder().check((entry >= (span == Span::Count ? 0 : -kMax)) & (entry <= kMax),
                            "a number in " + what +
                                (span == Span::Count ? " is negative or" : " is") + " too large");
    sizes.push_back(bindSize(entry));
    if (span == Span::Count) {
      Tensor factor = convert(maximum(entry, 1), Element::F64);
      volume = volume ? volume * factor : factor;
    } else {
      sizes.back() += -bindSize(-maximum(entry, -kMax));
    }
  }
  if (volume && entries.size() > 1)
    volume.builder().check(volume <= kMaxElements, "the numbers in " + what + " are too large");
  return sizes;
}

Shape readSizes(const Tensor &list, const llvm::Twine &what, Span span) {
  if (std::optional<Shape> known = tryEvaluateSizes(list))
    return *known;
  return readSizes(entriesOf(list, what), what, span);
}

} // namespace doppio::frontend::onnx
