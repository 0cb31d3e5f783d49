#ifndef DOPPIO_FRONTEND_CAFFE2_DATAFLOW_H
#define DOPPIO_FRONTEND_CAFFE2_DATAFLOW_H

#include "frontend/caffe2/Net.h"
#include "llvm/ADT/SetVector.h"

namespace doppio::frontend::caffe2 {

/// Blob names in a reproducible order. They refer to the strings of a net or of the options.
using Names = llvm::SetVector<llvm::StringRef>;

/// How a net uses its blobs.
struct Dataflow {
  explicit Dataflow(const Net &net);

  /// Read before the net writes them.
  Names readOnEntry;
  Names written;
  /// Written, and not read after the last write.
  Names unread;
  /// Overwritten after an Alias has made them share their memory with another blob.
  Names writtenAfterAlias;
};

/// The part of a net that the last values of some blobs depend on.
struct LivePart {
  LivePart(const Net &net, const Names &wanted);

  /// In the net's order.
  std::vector<const Operator *> operators;
  /// The blobs whose values must come from outside the net.
  Names neededOnEntry;
};

} // namespace doppio::frontend::caffe2

#endif
