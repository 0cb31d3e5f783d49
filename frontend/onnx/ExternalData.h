#ifndef DOPPIO_FRONTEND_ONNX_EXTERNALDATA_H
#define DOPPIO_FRONTEND_ONNX_EXTERNALDATA_H

#include "frontend/Import.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem/UniqueID.h"
#include "llvm/Support/MemoryBuffer.h"

#include <memory>
#include <set>
#include <string>

namespace doppio::frontend::onnx {

/// The files beside a model that hold its tensors' bytes.
class ExternalData {
public:
  explicit ExternalData(const ImportOptions &options) : options(options) {}

  /// `location` is relative to the model's folder. Throws if it leads out of it.
  /// Each part is a mapping of its own, so that its pages go when its tensor has been folded.
  std::shared_ptr<const llvm::MemoryBuffer> read(llvm::StringRef location, uint64_t offset,
                                                 uint64_t length);
  /// Of the files that have been read from, however many names each has.
  int64_t storedBytes() const { return totalBytes; }

private:
  std::string resolve(llvm::StringRef location) const;

  const ImportOptions &options;
  llvm::StringMap<std::string> resolved;
  std::set<llvm::sys::fs::UniqueID> counted;
  int64_t totalBytes = 0;
};

} // namespace doppio::frontend::onnx

#endif
