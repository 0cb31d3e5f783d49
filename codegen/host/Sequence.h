#ifndef DOPPIO_CODEGEN_HOST_SEQUENCE_H
#define DOPPIO_CODEGEN_HOST_SEQUENCE_H

#include "codegen/host/Functions.h"

namespace doppio::codegen {

/// The fields of `doppio_rt_frame`. In the frame that parts get, the symbols are the entry's cells.
enum FrameField : uint8_t {
  kSymbols,
  kInputs,
  kResults,
  kState,
  kArena,
  kThreads,
  kCall,
  kScratch,
  kWatch,
  kFields
};

/// A function that takes the frame, and returns null or a message. It reads each symbol once, so it
/// ends where one is bound.
struct Part {
  mlir::func::FuncOp function;
  std::unique_ptr<Nest> nest;

  mlir::Value frame() { return function.getArgument(0); }
  mlir::Value field(FrameField field);
  mlir::Value null();
  /// Returns what the other part does.
  mlir::Value call(mlir::func::FuncOp other);
};

/// The steps of a block, as parts that run until one fails.
class Sequence {
public:
  Sequence(Functions &functions, mlir::func::FuncOp entry) : functions(functions), entry(entry) {}

  /// The part that the next step goes into.
  Part &part();
  /// Ends that part, if there is one, with a message or with success.
  void endPart(mlir::Value message = nullptr);
  /// A step that fails the call unless a condition holds.
  void failUnless(llvm::StringRef message, llvm::function_ref<mlir::Value(Part &)> holds);
  /// One function for all steps.
  mlir::func::FuncOp finish();

private:
  Functions &functions;
  mlir::func::FuncOp entry;
  std::optional<Part> open;
  int steps = 0;
  llvm::SmallVector<mlir::func::FuncOp> parts;
};

} // namespace doppio::codegen

#endif
