#ifndef DOPPIO_IR_LOCATIONS_H
#define DOPPIO_IR_LOCATIONS_H

#include "mlir/IR/Location.h"

#include <string>

namespace doppio {

/// The location of the operations that a model's node becomes.
mlir::Location nodeLocation(mlir::MLIRContext *context, llvm::StringRef name, llvm::StringRef type);

/// `node 'layer2/conv1' (Conv)`, or nothing for a location that holds no node.
std::string describeNode(mlir::Location location);

/// `message`, behind the node that `location` holds, if any.
std::string withNode(mlir::Location location, llvm::StringRef message);

} // namespace doppio

#endif
