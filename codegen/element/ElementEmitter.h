#ifndef DOPPIO_CODEGEN_ELEMENT_ELEMENTEMITTER_H
#define DOPPIO_CODEGEN_ELEMENT_ELEMENTEMITTER_H

#include "codegen/element/Memory.h"
#include "codegen/element/Team.h"

namespace doppio::codegen {

/// The kernel's input that only movements separate from `tensor`, and the element's offset in it.
std::pair<mlir::BlockArgument, Size> sourceOf(mlir::Value tensor, llvm::ArrayRef<Size> index);

/// Answers "the value of this tensor at this index" inside a kernel, by walking back through the
/// fused operations to the kernel's inputs.
class ElementEmitter {
public:
  /// `inputs` has a pointer for each block argument of the kernel. A reduction whose result is the
  /// same in all lanes may use vectors of `lanes` lanes for itself.
  ElementEmitter(Nest &nest, llvm::ArrayRef<mlir::Value> inputs, int64_t lanes)
      : nest(nest), inputs(inputs), lanes(lanes) {}

  /// A scalar, or a vector if the index differs between lanes. The index is in bounds.
  mlir::Value emit(mlir::Value tensor, llvm::ArrayRef<Size> index);

  /// Computes all `tensors`, which have one shape, at `index`, and only then stores them, since a
  /// buffer may also be an input.
  void emitInto(llvm::ArrayRef<Buffer> buffers, mlir::ValueRange tensors,
                llvm::ArrayRef<Size> index);

  /// Where the element that `sourceOf` finds lies.
  std::pair<Buffer, Size> locate(mlir::Value tensor, llvm::ArrayRef<Size> index);

  /// Runs `body`, in which `tensor` is `element` whatever the index. This is how a product hands
  /// its accumulators to the operations behind it.
  void withElement(mlir::Value tensor, mlir::Value element, llvm::function_ref<void()> body);

  /// Runs `body`, in which these threads share out the reductions that they meet together.
  void withTeam(const Team &threads, llvm::function_ref<void()> body) {
    team = &threads;
    body();
    team = nullptr;
  }

private:
  /// `low <= high`
  struct Condition {
    Size low, high;
  };
  using Term = llvm::function_ref<mlir::Value(llvm::ArrayRef<Size>)>;
  using Step = llvm::function_ref<mlir::Value(mlir::Value, llvm::ArrayRef<Size>)>;

  mlir::Value emitOperation(mlir::Operation *op, llvm::ArrayRef<Size> index);
  mlir::Value emitOperand(mlir::Operation *op, unsigned number, llvm::ArrayRef<Size> index,
                          llvm::ArrayRef<Size> inner = {});
  mlir::Value emitIf(llvm::ArrayRef<Condition> conditions, mlir::Operation *op,
                     llvm::ArrayRef<Size> index, llvm::function_ref<mlir::Value()> then,
                     llvm::function_ref<mlir::Value()> otherwise);
  std::optional<llvm::SmallVector<Condition>>
  forAllLanes(llvm::ArrayRef<Condition> conditions) const;
  mlir::Value emitSizes(net::SizesOp op, llvm::ArrayRef<Size> index);
  mlir::Value emitPad(net::PadOp op, llvm::ArrayRef<Size> index);
  mlir::Value emitGather(net::GatherOp op, llvm::ArrayRef<Size> index);

  // In Reductions.cpp.
  mlir::Value emitReduction(mlir::Operation *op, llvm::ArrayRef<Size> index);
  mlir::Value emitSoftmax(net::SoftmaxOp op, llvm::ArrayRef<Size> index);
  mlir::Value emitNormalize(net::NormalizeOp op, llvm::ArrayRef<Size> index);
  mlir::Value accumulate(llvm::ArrayRef<Size> extents, mlir::Value total, int64_t unrolled,
                         Step step);
  mlir::Value accumulateAccurately(llvm::ArrayRef<Size> extents, mlir::Value identity,
                                   Combine combine, int64_t unrolled, Step step);
  mlir::Value emitFoldTerm(net::FoldOp op, llvm::ArrayRef<Size> index,
                           llvm::ArrayRef<Size> candidates);
  mlir::Value combineOver(mlir::Operation *op, llvm::ArrayRef<Size> index, Combine combine,
                          Term term);
  mlir::Value combineAcrossLanes(llvm::ArrayRef<Size> extents, size_t axes, int64_t width,
                                 Combine combine, Element element, Term term);
  mlir::Value combineAcrossTeam(llvm::ArrayRef<Size> extents, Combine combine, Element element,
                                Term term);

  Nest &nest;
  llvm::ArrayRef<mlir::Value> inputs;
  int64_t lanes;
  const Team *team = nullptr;
  llvm::DenseMap<mlir::Value, mlir::Value> given;
  /// The tensors that depend on a given one, and what tells one given element from the next.
  llvm::DenseSet<mlir::Value> afterGiven;
  Size token;
};

} // namespace doppio::codegen

#endif
