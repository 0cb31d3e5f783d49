#ifndef DOPPIO_FRONTEND_CAFFE2_DATAFLOW_H
#define DOPPIO_FRONTEND_CAFFE2_DATAFLOW_H

#include "frontend/caffe2/Net.h"
#include "llvm/ADT/SetVector.h"

namespace doppio::frontend::caffe2 {

/// Blob names in a reproducible order. They refer to the strings of a net or of the options.
using Names = llvm::SetVector<llvm::StringRef>;

/// How a net or an operator uses the blobs around it. For an operator with subnets this follows
/// from those, since its own lists may be incomplete.
struct Dataflow {
  Dataflow() = default;
  explicit Dataflow(const Net &net);
  explicit Dataflow(const Operator &op);

  /// Adds what runs next.
  void append(const Dataflow &next);

  /// On some path, read before it is written.
  Names readOnEntry;
  /// Of those, the ones that nothing can have written before, so that they must come from outside.
  Names required;
  /// On some path.
  Names written;
  /// On every path.
  llvm::DenseSet<llvm::StringRef> alwaysWritten;
  /// Written, and not read after the last write.
  llvm::DenseSet<llvm::StringRef> unread;
  /// The stacks of scopes that Do pushes on.
  llvm::DenseSet<llvm::StringRef> handles;
};

/// For each blob of a Do's net that is another name for an outer blob, those two names.
std::vector<std::pair<llvm::StringRef, llvm::StringRef>> bindingsOf(const Operator &op);

struct LiveOperator {
  const Operator *op;
  /// Of the blobs that it may write, those whose values are needed after it.
  Names wanted;
};

/// The part of a net that the last values of some blobs depend on.
struct LivePart {
  LivePart() = default;
  LivePart(const Net &net, const Names &wanted);

  /// In the net's order.
  std::vector<LiveOperator> operators;
  /// The blobs whose values from outside the net may be needed.
  Names neededOnEntry;
};

} // namespace doppio::frontend::caffe2

#endif
