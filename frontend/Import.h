#ifndef DOPPIO_FRONTEND_IMPORT_H
#define DOPPIO_FRONTEND_IMPORT_H

#include "ir/Array.h"
#include "ir/Types.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <functional>
#include <string>
#include <vector>

namespace doppio::frontend {

enum class Format : uint8_t { Onnx, Caffe2, Caffe2Plan, Mlir };

/// How the Python package runs a Caffe2 net over its table of blobs. Inputs that the net does not
/// need are dropped, and so are results that hold no tensor. A blob that a call may leave unwritten
/// has a second result, `NAME (written)`.
enum class Workspace : uint8_t {
  None,
  AllBlobs,  ///< Returns all that the net writes, beside the named outputs.
  NamedBlobs ///< Returns only the named outputs.
};

struct ImportOptions {
  std::string model;
  std::string init;
  /// By default the file's content tells.
  std::optional<Format> format;
  /// As on the command line: `NAME:f32[batch,3,224,224]`.
  std::vector<std::string> inputs;
  /// If set: the type of an example of the input, if there is one. `inputs` overrides it.
  std::function<std::optional<TensorSpec>(llvm::StringRef input)> typeOfExample;
  /// By default the model's own.
  std::vector<std::string> outputs;
  Workspace workspace = Workspace::None;
  /// The values that are differentiated, and those with respect to which. Each gets a `net.label`.
  std::vector<std::string> objectives, variables;
  /// Set if the model will be trained, so that signs of a lossy export deserve a warning: whether
  /// a weight may be among those that are.
  std::function<bool(mlir::Value weight)> trains;
  /// A safetensors file whose tensors replace the weights and first states of those names.
  std::string weights;
  /// What an importer takes for a weight that the model stores. It follows from `weights`.
  std::function<Array(llvm::StringRef, const Array &)> weightFor =
      [](llvm::StringRef, const Array &stored) { return stored; };
  /// Hears the path of each file of data that the model names, before it is read.
  std::function<void(llvm::StringRef)> noteDataFile = [](llvm::StringRef) {};
  /// Hears the name of each tensor of the main graph, once its node is imported.
  std::function<void(llvm::StringRef, mlir::Value)> noteValue = [](llvm::StringRef, mlir::Value) {};
  std::function<void(llvm::StringRef)> warn = [](llvm::StringRef) {};
};

/// Reads a model into a verified module of the net dialect. Throws ModelError, whose message does
/// not repeat the model's path.
mlir::OwningOpRef<mlir::ModuleOp> importModel(mlir::MLIRContext &context,
                                              const ImportOptions &options);

} // namespace doppio::frontend

#endif
