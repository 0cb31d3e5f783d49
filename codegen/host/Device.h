#ifndef DOPPIO_CODEGEN_HOST_DEVICE_H
#define DOPPIO_CODEGEN_HOST_DEVICE_H

#include "codegen/element/Memory.h"
#include "codegen/host/Sequence.h"

namespace doppio::codegen {

class Places;

/// Where an entry's tensors lie and its kernels run. The code between kernels reaches both only
/// through this.
class Device {
public:
  virtual ~Device() = default;

  /// The address of the library's first weight.
  virtual mlir::Value weights(Part &part) = 0;
  /// Runs neighbours in a block, whose results have their memory.
  virtual void run(Sequence &sequence, llvm::ArrayRef<net::KernelOp> kernels, Places &places) = 0;
  /// The two ranges are the same or apart.
  virtual void copy(Part &part, mlir::Value destination, mlir::Value source, const Size &bytes,
                    bool writesState) = 0;
  /// The one bool or i64 in `buffer`.
  virtual mlir::Value read(Part &part, const Buffer &buffer) = 0;
  /// Unless the bool at `condition` is true, the call fails with `message`, and writes no state.
  virtual void check(Sequence &sequence, llvm::function_ref<mlir::Value(Part &)> condition,
                     llvm::StringRef message) = 0;
  /// Tells a profiler that `op`, which the runtime does, has ended.
  virtual void lap(Sequence &sequence, llvm::StringRef name, mlir::Operation *op) {}
};

using DeviceMaker = llvm::function_ref<std::unique_ptr<Device>(Functions &, mlir::func::FuncOp)>;

/// Replaces the module's entries and state by code and a manifest, or reports why it cannot.
mlir::LogicalResult emitModule(mlir::ModuleOp module, DeviceMaker deviceFor);

} // namespace doppio::codegen

#endif
