#ifndef DOPPIO_FRONTEND_ONNX_EXTERNALDATA_H
#define DOPPIO_FRONTEND_ONNX_EXTERNALDATA_H

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/MemoryBuffer.h"

#include <memory>
#include <string>

namespace doppio::frontend::onnx {

/// The files beside a model that hold its tensors' bytes. Each is mapped once.
class ExternalData {
public:
  explicit ExternalData(llvm::StringRef modelPath) : modelPath(modelPath) {}

  /// `location` is relative to the model's folder. Throws if it leads out of it.
  std::shared_ptr<const llvm::MemoryBuffer> open(llvm::StringRef location);

private:
  std::string resolve(llvm::StringRef location) const;

  std::string modelPath;
  llvm::StringMap<std::shared_ptr<const llvm::MemoryBuffer>> files;
};

} // namespace doppio::frontend::onnx

#endif
