// Which nodes of the model an operation comes from. A node is `loc("name"("Type"("module.path")))`,
// where the path is optional. Work on its behalf in a later phase is `loc(fused<"backward">[node])`
// or `loc(fused<"update">[node])`, and an operation that stands for several has them all, fused.

#ifndef DOPPIO_IR_LOCATIONS_H
#define DOPPIO_IR_LOCATIONS_H

#include "mlir/IR/Location.h"

#include <string>

namespace doppio {

enum class Phase : uint8_t { Forward, Backward, Update };

/// `forward`, `backward` or `update`.
llvm::StringRef nameOf(Phase phase);

/// The texts live as long as the location's context. They are the model's own, and may hold any
/// byte. An optimizer's step is a node with the weight's name, whose type is the optimizer.
struct SourceNode {
  llvm::StringRef name, type;
  /// As in `layer1.0.conv1`; empty unless the exporter has recorded it.
  llvm::StringRef modulePath;
  Phase phase = Phase::Forward;

  bool operator==(const SourceNode &) const = default;
};

/// The location of the operations that a model's node becomes.
mlir::Location nodeLocation(mlir::MLIRContext *context, llvm::StringRef name, llvm::StringRef type,
                            llvm::StringRef modulePath = "");
/// The nodes of `location`, in this phase.
mlir::Location inPhase(mlir::Location location, Phase phase);
/// For an operation that does the work of several. The first is the one that messages name.
mlir::Location mergeLocations(mlir::MLIRContext *context, llvm::ArrayRef<mlir::Location> locations);

/// The distinct nodes, in order. One that is there in two phases counts twice.
llvm::SmallVector<SourceNode> nodesOf(mlir::Location location);
/// The latest phase of any of its nodes.
Phase phaseOf(mlir::Location location);

/// `node 'layer2/conv1' (Conv)` for the first node, or nothing for a location that holds none.
std::string describeNode(mlir::Location location);

/// `message`, behind the node that `location` holds, if any.
std::string withNode(mlir::Location location, llvm::StringRef message);

} // namespace doppio

#endif
