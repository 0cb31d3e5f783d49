#ifndef DOPPIO_FRONTEND_ONNX_MODELFILE_H
#define DOPPIO_FRONTEND_ONNX_MODELFILE_H

#include "frontend/onnx/Model.pb.h"
#include "llvm/Support/MemoryBuffer.h"

namespace doppio::frontend::onnx {

/// Consumes the file, so that the weights are in memory twice only while it is parsed.
proto::Model parseModel(std::unique_ptr<llvm::MemoryBuffer> file);

/// Throws unless `graph` itself defines each name, which the user has given in order to `purpose`
/// it. `advice` ends the message if no value has a name like it.
void requireValues(const proto::Graph &graph, llvm::ArrayRef<llvm::StringRef> wanted,
                   llvm::StringRef purpose, llvm::StringRef advice = "");

} // namespace doppio::frontend::onnx

#endif
