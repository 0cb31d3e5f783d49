#ifndef DOPPIO_FRONTEND_ONNX_SCOPE_H
#define DOPPIO_FRONTEND_ONNX_SCOPE_H

#include "frontend/onnx/Functions.h"
#include "frontend/onnx/Node.h"
#include "frontend/onnx/TensorReader.h"
#include "llvm/ADT/StringSet.h"

namespace doppio::frontend::onnx {

/// What all scopes of a model share.
struct Resources {
  const proto::Model &model;
  const Functions &functions;
  TensorReader &tensors;
  /// Sees each value of the main graph as it is defined, and gives what its readers get.
  llvm::function_ref<Value(llvm::StringRef, const Value &)> label;
  llvm::function_ref<Array(llvm::StringRef, const Array &)> weightFor;
  mlir::Block &entry;
  /// A subgraph may be imported many times, but each of its initializers is one weight.
  llvm::DenseMap<const void *, Value> initializers{};
  llvm::StringSet<> weightNames;
};

/// One import of the main graph, of a subgraph or of a function's body: the values of its names.
class Scope {
public:
  /// For the main graph.
  Scope(Resources &resources, Builder &builder);

  void define(llvm::StringRef name, const Value &value);
  /// Null if neither this graph nor one around it defines `name`. An optional input that a
  /// function's caller left out is defined, as no value.
  const Value *find(llvm::StringRef name) const;
  /// Null also if it is not a tensor.
  const Tensor *findTensor(llvm::StringRef name) const;
  /// Throws instead.
  Value lookup(llvm::StringRef name) const;

  /// Imports the live initializers that are not defined yet, and then the nodes.
  void importGraph(const proto::Graph &graph, const Schedule &schedule);
  void importNode(const proto::Node &source, const Schedule &schedule);
  /// Imports a graph that sees this scope's names, and returns its outputs.
  Results importSubgraph(const proto::Graph &graph, llvm::ArrayRef<Value> arguments);
  /// Imports some of this graph's nodes again, with other values for `names`.
  Tensor importPart(const Schedule &part, llvm::ArrayRef<llvm::StringRef> names,
                    llvm::ArrayRef<Tensor> given, llvm::StringRef wanted);

  /// `attribute`, or that of the caller which it refers to; null if the caller gave none.
  const proto::Attribute *resolve(const proto::Attribute &attribute) const;
  int64_t opsetOf(llvm::StringRef domain) const;
  Builder &builder() const { return body; }
  TensorReader &tensors() const { return resources.tensors; }

private:
  /// A call of a function. The subgraphs in its body share it.
  struct Call {
    const proto::Function &function;
    /// Stands before the names of the body's nodes.
    std::string prefix;
    llvm::StringMap<const proto::Attribute *> attributes;
  };

  Scope(const Scope &from, const Scope *outer, const Call *call)
      : resources(from.resources), body(from.body), outer(outer), call(call) {}

  bool isMain() const { return !outer && !call; }
  /// Throws if the model has used up its allowance. `bytes` of it are about to be read once more.
  void spend(int64_t nodes, size_t bytes) const;
  Tensor addWeight(llvm::StringRef name, const Array &array);
  template <typename Stored>
  Value readInitializer(llvm::StringRef name, const Stored &tensor);
  template <typename Stored>
  void importInitializer(llvm::StringRef name, const Stored &tensor, const Schedule &schedule);
  Results importOperator(const proto::Node &source, Node &node);
  Results inlineCall(const proto::Function &function, const proto::Node &source, Node &node);
  std::string qualifiedName(const proto::Node &source) const;

  Resources &resources;
  Builder &body;
  const Scope *outer = nullptr;
  const Call *call = nullptr;
  llvm::DenseMap<llvm::StringRef, Value> values;
  /// The initializers of the main graph that are not inputs.
  llvm::DenseMap<llvm::StringRef, Array> stored;
};

} // namespace doppio::frontend::onnx

#endif
