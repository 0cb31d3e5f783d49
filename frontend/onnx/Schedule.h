#ifndef DOPPIO_FRONTEND_ONNX_SCHEDULE_H
#define DOPPIO_FRONTEND_ONNX_SCHEDULE_H

#include "frontend/onnx/Model.pb.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringRef.h"

#include <vector>

namespace doppio::frontend::onnx {

using Nodes = google::protobuf::RepeatedPtrField<proto::Node>;

/// The part of a graph or function that some of its values need. Making one throws if the nodes
/// are out of order or define a name twice.
struct Schedule {
  static Schedule of(const proto::Graph &graph, llvm::ArrayRef<llvm::StringRef> wanted);
  /// For the graph's own outputs.
  static Schedule of(const proto::Graph &graph);
  static Schedule of(const proto::Function &function, llvm::ArrayRef<llvm::StringRef> wanted);
  /// The part of this one that makes `wanted`, if the values `given` need no making.
  Schedule between(llvm::ArrayRef<llvm::StringRef> given, llvm::StringRef wanted) const;

  std::vector<const proto::Node *> nodes;
  /// The values that are wanted, or that those nodes read.
  llvm::DenseSet<llvm::StringRef> live;
  /// The live values that are not defined here, and so must come from an enclosing graph.
  llvm::DenseSet<llvm::StringRef> captured;
};

/// The node's inputs, what its subgraphs capture, and what it differentiates.
llvm::SmallVector<llvm::StringRef> namesReadBy(const proto::Node &node);
std::vector<llvm::StringRef> outputNames(const proto::Graph &graph);

} // namespace doppio::frontend::onnx

#endif
