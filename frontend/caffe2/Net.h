#ifndef DOPPIO_FRONTEND_CAFFE2_NET_H
#define DOPPIO_FRONTEND_CAFFE2_NET_H

#include "ir/Array.h"

#include <optional>
#include <string>
#include <vector>

namespace doppio::frontend::caffe2 {

struct Net;

/// A well-formed argument has one kind of value. One with none is an empty list.
struct Argument {
  std::string name;
  std::optional<float> real;
  std::optional<int64_t> integer;
  std::optional<std::string> text;
  /// `f32[n]`. Weights are stored here, and an Array lets the module share their bytes.
  std::optional<Array> reals;
  std::vector<int64_t> integers;
  std::vector<std::string> texts;
  /// One net, or a list of them.
  std::vector<Net> nets;
};

struct Operator {
  /// Most operators have no name, and go by that of their first output, or else input.
  std::string name;
  std::string type;
  std::vector<std::string> inputs, outputs;
  std::vector<Argument> arguments;
  /// The same on each compile, and different for each operator of a net.
  uint64_t seed = 0;
  bool isGradient = false;

  /// These are null if there is none of that name.
  const Argument *argument(llvm::StringRef name) const;
  const Net *subnet(llvm::StringRef name) const;
};

/// Operators that run in order over one table of named blobs.
struct Net {
  std::vector<Operator> operators;
  std::vector<std::string> externalInputs, externalOutputs;
};

using Warn = llvm::function_ref<void(llvm::StringRef)>;

/// Reads a NetDef in the binary or the text format. The result does not refer to `content`.
Net parseNet(llvm::StringRef content, Warn warn);
/// Reads a PlanDef, as one net that runs its steps.
Net parsePlan(llvm::StringRef content, Warn warn);

/// The operator that stands for a plan's step where that repeats or may stop early. Its input, if
/// any, is the stop blob. Its arguments are `children`, `num_iter` and `create_workspace`.
inline constexpr llvm::StringLiteral kStepType = "execution step";

} // namespace doppio::frontend::caffe2

#endif
