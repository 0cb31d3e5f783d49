#ifndef DOPPIO_FRONTEND_CAFFE2_INTERFACE_H
#define DOPPIO_FRONTEND_CAFFE2_INTERFACE_H

#include "frontend/InputTypes.h"
#include "frontend/caffe2/Dataflow.h"
#include "llvm/ADT/DenseMap.h"

namespace doppio::frontend::caffe2 {

/// Whether it has operators, and all make blobs from nothing, as those of an init net do.
bool onlyFills(const Net &net);

/// The part that each blob plays at the edge of the compiled net. A net does not say: it lists
/// weights and data alike as its inputs, if it lists any.
struct Interface {
  /// Throws if the nets and the options do not fit together.
  Interface(const Net &net, const Net &init, const ImportOptions &options);

  struct Input {
    llvm::StringRef name;
    /// Nothing if the user has not given it.
    std::optional<TensorSpec> type;
  };

  /// Throws unless each input has a type.
  void requireTypes(const ImportOptions &options) const;

  std::vector<Input> inputs;
  /// What the init net fills and the net only reads.
  Names weights;
  /// What the init net fills, and the net reads and then overwrites.
  Names state;
  Names outputs;
  /// The blobs that gradients are taken with respect to: those with a value on entry, and the rest
  /// under the operator that writes them last.
  Names variablesOnEntry;
  llvm::DenseMap<const Operator *, Names> variablesAfter;
  /// Those that the outputs, the state and the gradients depend on.
  std::vector<LiveOperator> operators;
};

} // namespace doppio::frontend::caffe2

#endif
