#ifndef DOPPIO_CODEGEN_LIBRARY_MANIFEST_H
#define DOPPIO_CODEGEN_LIBRARY_MANIFEST_H

#include "ir/Ops.h"
#include "llvm/ADT/MapVector.h"

namespace doppio::codegen {

/// The start of the weights, which have a section of their own.
inline constexpr llvm::StringLiteral kWeightsSymbol = "doppio_rt_weights";

/// All that a library holds beside code: what it says about itself, and its weights. Between the
/// stages `kernels` and `llvm` it is an attribute of the module.
class Manifest {
public:
  struct Entry {
    std::string name;
    /// It ends with the carried tensors, in their stored order. The names leave those out.
    mlir::FunctionType type;
    llvm::SmallVector<std::string> inputs, results;
    /// The names of its functions. It has the last only if tensors are carried.
    std::string plan, run, firstSizes;
    /// For each carried tensor: whether its result lies where its input does.
    llvm::SmallVector<bool> appends;
    /// What its `plan` computes.
    Size arenaBytes, bytesPerThread;
  };
  struct State {
    std::string name;
    mlir::Type type;
    /// Of its first value among the weights, or -1 for zeros.
    int64_t offset;
  };
  struct Carried {
    std::string name;
    /// In the model's order.
    mlir::Type type;
    int64_t outerAxis;

    bool operator==(const Carried &) const = default;
  };

  /// Throws if the module has none.
  static Manifest of(mlir::ModuleOp module);
  void attachTo(mlir::ModuleOp module) const;

  /// Returns the byte at which it lies.
  int64_t addWeight(mlir::ElementsAttr value);
  void addState(llvm::StringRef symbol, llvm::StringRef name, mlir::ElementsAttr initial);
  int64_t stateNumber(llvm::StringRef symbol) const { return stateNumbers.at(symbol); }

  llvm::SmallVector<Entry, 2> entries;
  llvm::SmallVector<State> states;
  llvm::SmallVector<Carried> carried;
  /// In the order of their offsets.
  llvm::MapVector<mlir::ElementsAttr, int64_t> weights;
  int64_t weightBytes = 0;
  /// The weights before this offset are first states and tables, of which a call reads little.
  int64_t coldBytes = 0;

private:
  llvm::StringMap<int64_t> stateNumbers;
};

/// Where a weight of that many bytes goes, after others that reach to `end`.
int64_t weightOffset(int64_t end, int64_t bytes);

/// A run-time size as users see it: a symbol's bare name, or an expression.
std::string shownName(const Size &size);

/// The symbols that an entry's inputs bind. Throws unless each run-time size of theirs is one.
llvm::SmallVector<std::string> symbolsOf(mlir::FunctionType entry);

} // namespace doppio::codegen

#endif
