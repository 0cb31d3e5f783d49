#ifndef DOPPIO_FRONTEND_ONNX_NODE_H
#define DOPPIO_FRONTEND_ONNX_NODE_H

#include "frontend/onnx/DataTypes.h"
#include "frontend/onnx/SizeValues.h"
#include "frontend/onnx/Value.h"

namespace doppio::frontend::onnx {

namespace proto {
class Attribute;
class Node;
} // namespace proto

class Scope;
struct Schedule;

/// A node's outputs, in order. One that the node does not want may be no tensor, or left out.
struct Results : llvm::SmallVector<Value, 1> {
  Results() = default;
  Results(const Tensor &only) { push_back(only); }
  Results(const Value &only) { push_back(only); }
  Results(std::initializer_list<Value> all) : SmallVector(all) {}
};

/// A node, as the definition of its operator sees it.
///
/// It records what the definition reads. An input or attribute that is left unread refuses the
/// node, so a setting that the definition does not know can never be dropped in silence.
class Node {
public:
  Node(const proto::Node &source, Scope &scope, const Schedule &schedule)
      : source(source), scope(scope), schedule(schedule) {}

  Builder &builder() const;
  /// The version of the node's operator set.
  int64_t opset() const;

  /// `role` is what an error's list of inputs calls it.
  Tensor input(int index, llvm::StringRef role = "input");
  /// No tensor if the input is absent.
  Tensor optionalInput(int index, llvm::StringRef role = "input");
  /// An optional input of one element, with rank 0.
  Tensor optionalScalar(int index, llvm::StringRef role);
  /// An input of one element, which follows from the sizes of the model's inputs.
  Size sizeInput(int index, llvm::StringRef role);
  /// Likewise, but data may decide it.
  Size countInput(int index, llvm::StringRef role, Span span = Span::Count);
  /// An input of any kind, or no value if it is absent.
  Value value(int index, llvm::StringRef role = "input");
  /// All inputs, of which there is at least one.
  llvm::SmallVector<Tensor, 2> inputs();

  /// Including those whose name is empty.
  int numInputs() const;
  int numOutputs() const;
  bool hasOutput(int index) const;
  /// Whether anything reads that output.
  bool wants(int index) const;

  // Attributes. Without a fallback, `get` throws if the attribute is absent.

  bool has(llvm::StringRef name) const;
  /// For an attribute that has no effect on the result.
  void ignore(llvm::StringRef name) { readAttributes.push_back(name); }
  int64_t getInt(llvm::StringRef name, std::optional<int64_t> fallback = std::nullopt);
  bool getFlag(llvm::StringRef name, bool fallback = false) { return getInt(name, fallback) != 0; }
  /// Throws if the flag is set.
  void refuseFlag(llvm::StringRef name);
  /// An integer that must be positive, and fit a size.
  int64_t getCount(llvm::StringRef name, std::optional<int64_t> fallback = std::nullopt);
  double getFloat(llvm::StringRef name, std::optional<double> fallback = std::nullopt);
  llvm::StringRef getString(llvm::StringRef name,
                            std::optional<llvm::StringRef> fallback = std::nullopt);
  /// A string that must be one of `choices`, and is the first of them if it is absent.
  llvm::StringRef getChoice(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> choices);
  Ints getInts(llvm::StringRef name, const std::optional<Ints> &fallback = std::nullopt);
  llvm::SmallVector<double> getFloats(llvm::StringRef name);
  /// Empty if the attribute is absent.
  llvm::SmallVector<llvm::StringRef> getStrings(llvm::StringRef name);
  /// Dense or sparse.
  Array getTensor(llvm::StringRef name);
  Element getElement(llvm::StringRef name, std::optional<Element> fallback = std::nullopt);
  /// The type that the attribute names, if it is there and has fewer than 8 bits.
  std::optional<NarrowType> findNarrowType(llvm::StringRef name);
  /// Imports the graph where the builder stands, and returns its outputs.
  Results importGraph(llvm::StringRef name, llvm::ArrayRef<Value> arguments = {});
  /// Whether that graph declares its input `index` with rank 1.
  bool takesVector(llvm::StringRef name, int index) const;
  /// What `wanted`, a value of this node's graph, would be if those of `names` were `values`.
  Tensor importAgain(llvm::StringRef wanted, llvm::ArrayRef<llvm::StringRef> names,
                     llvm::ArrayRef<Tensor> values);

  // Lists that are the attribute `name` in older operator sets, and input `index` in newer ones.

  std::optional<Shape> findSizes(int index, llvm::StringRef name, Span span = Span::Count);
  Shape getSizes(int index, llvm::StringRef name, Span span = Span::Count);
  /// For those that must be known when compiling, such as axes.
  std::optional<Ints> findInts(int index, llvm::StringRef name);

  void requireAllRead() const;
  /// A line for each input, with its role, name and type. Each starts with a line break.
  std::string describeInputs() const;

private:
  const proto::Attribute *find(llvm::StringRef name) const;
  /// Marks it as read, and throws if it is absent and `required`.
  const proto::Attribute *read(llvm::StringRef name, bool required);

  const proto::Node &source;
  Scope &scope;
  const Schedule &schedule;
  llvm::SmallVector<llvm::StringRef> readAttributes;
  /// For each input up to the last one read.
  llvm::SmallVector<llvm::StringRef> roles;
};

} // namespace doppio::frontend::onnx

#endif
