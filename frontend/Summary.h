#ifndef DOPPIO_FRONTEND_SUMMARY_H
#define DOPPIO_FRONTEND_SUMMARY_H

#include "frontend/Import.h"

#include <map>

namespace doppio::frontend {

/// What a model's files say of it, whether or not it can be imported.
struct Summary {
  /// As much of its type as is known.
  struct Tensor {
    static Tensor of(llvm::StringRef name, const std::optional<TensorSpec> &spec);
    /// As in `f32[batch,?]`. Empty if nothing is known.
    std::string type() const;

    std::string name, element;
    std::optional<std::vector<std::optional<Size>>> sizes;
  };

  struct Weights {
    /// `bits` are those of an element, or 0 if they are unknown.
    void add(llvm::ArrayRef<int64_t> shape, int64_t bits);

    int64_t count = 0, elements = 0, bytes = 0;
    /// Whether the size of some weight is unknown.
    bool isLowerBound = false;
  };

  Format format = Format::Onnx;
  std::string producer;
  /// The version of each domain of operators.
  std::map<std::string, int64_t> opsets;
  std::vector<Tensor> inputs, results, state;
  /// The number of nodes of each operator, in subgraphs too, and with functions inlined.
  std::map<std::string, int64_t> operators;
  Weights weights;
  /// The nodes of each operator that has no definition.
  std::map<std::string, std::vector<std::string>> unsupportedNodes;
  /// For each input, result or weight of a type that cannot be imported, why.
  std::map<std::string, std::string> unsupportedTensors;
};

/// Throws ModelError if the files cannot be read, or the options name what the model lacks.
Summary summarizeModel(const ImportOptions &options);

} // namespace doppio::frontend

#endif
