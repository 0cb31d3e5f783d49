#ifndef DOPPIO_FRONTEND_CAFFE2_NODE_H
#define DOPPIO_FRONTEND_CAFFE2_NODE_H

#include "frontend/caffe2/Dataflow.h"
#include "frontend/caffe2/Scope.h"
#include "ir/Error.h"
#include "ir/builder/Tensor.h"
#include "llvm/ADT/StringSet.h"

namespace doppio::frontend::caffe2 {

/// When a net runs.
enum class Phase : uint8_t { Init, EachCall };

/// What the operators of a net and of its subnets share.
struct Context {
  Phase phase;
  llvm::function_ref<void(llvm::StringRef)> warn;
  /// How many of the imported operators draw numbers on each call.
  int64_t draws = 0;
  /// The blobs of step nets that have been made visible outside them, joined over the steps.
  llvm::StringSet<> joined;
  /// A loop's body may be imported several times, but warns once.
  llvm::StringSet<> warnings;
};

/// An operator of a net, as its definition sees it. Whatever is absent or of the wrong kind throws.
class Node {
public:
  Node(const Operator &op, Scope &scope, Context &context, const Names &wanted)
      : op(op), blobs(scope), shared(context), needed(wanted) {}

  const Operator &definition() const { return op; }
  Scope &scope() const { return blobs; }
  Context &context() const { return shared; }
  /// Of the blobs that it may write, those whose values are needed after it.
  const Names &wanted() const { return needed; }
  Builder &builder() const { return blobs.builder(); }
  void warn(const llvm::Twine &message) const;

  int64_t numInputs() const { return std::ssize(op.inputs); }
  int64_t numOutputs() const { return std::ssize(op.outputs); }
  bool hasInput(int64_t index) const { return index < numInputs(); }
  Tensor input(int64_t index) const;
  Tensor floatInput(int64_t index) const;
  Tensor integerInput(int64_t index) const;
  Tensor boolInput(int64_t index) const;
  /// A float input that configures the operator, and so is not trained by default.
  Tensor setting(int64_t index) const;
  llvm::SmallVector<Tensor> inputs() const;

  /// Null if there is none of that name.
  const Argument *argument(llvm::StringRef name) const;
  bool has(llvm::StringRef name) const { return argument(name) != nullptr; }
  /// Without a fallback, the argument is required.
  int64_t integer(llvm::StringRef name, std::optional<int64_t> fallback = std::nullopt) const;
  /// An integer in [least, INT32_MAX], with which arithmetic cannot overflow.
  int64_t count(llvm::StringRef name, int64_t least,
                std::optional<int64_t> fallback = std::nullopt) const;
  double real(llvm::StringRef name, std::optional<double> fallback = std::nullopt) const;
  bool flag(llvm::StringRef name, bool fallback = false) const;
  llvm::StringRef text(llvm::StringRef name, llvm::StringRef fallback) const;
  /// An absent list is empty.
  Ints integers(llvm::StringRef name) const;
  Array reals(llvm::StringRef name) const;
  llvm::ArrayRef<std::string> texts(llvm::StringRef name) const;
  const Net &subnet(llvm::StringRef name) const;

  /// Whether `order` is NHWC.
  bool channelsLast() const;
  int64_t channelAxis() const { return channelsLast() ? -1 : 1; }
  /// The type that the argument names, by its number or by its name.
  Element elementType(llvm::StringRef name, std::optional<Element> fallback = std::nullopt) const;
  /// f32 in [0, 1), new on each call.
  Tensor uniform(llvm::ArrayRef<Size> shape) const;

  /// Throws the error for an argument whose value is not handled.
  [[noreturn]] void refuse(llvm::StringRef name, llvm::StringRef reason = "") const;
  /// Caffe2 ignores the arguments that an operator does not look for, and helpers add many. This
  /// warns of those that are one slip from a missing one.
  void warnOfMisspelledArguments() const;

private:
  Tensor typedInput(int64_t index, bool (*admits)(Element), llvm::StringRef kind) const;

  const Operator &op;
  Scope &blobs;
  Context &shared;
  const Names &needed;
  mutable llvm::StringSet<> sought;
};

} // namespace doppio::frontend::caffe2

#endif
