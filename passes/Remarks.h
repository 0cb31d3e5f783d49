// Passes explain their decisions through MLIR's remark engine. A text is a format of llvm::formatv,
// and is formatted only if someone listens.

#ifndef DOPPIO_PASSES_REMARKS_H
#define DOPPIO_PASSES_REMARKS_H

#include "ir/Locations.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Remarks.h"

namespace doppio {

enum class Decision : uint8_t { Attention, Fusion, Winograd };
inline constexpr std::array<llvm::StringLiteral, 3> kRemarkCategories = {"attention", "fusion",
                                                                         "winograd"};

/// In a text: `net.relu of node 'relu1' (Relu)`.
struct Named {
  mlir::Operation *op;

  friend llvm::raw_ostream &operator<<(llvm::raw_ostream &os, const Named &named) {
    std::string node = describeNode(named.op->getLoc());
    return os << named.op->getName() << (node.empty() ? "" : " of ") << node;
  }
};

/// For work that only a remark needs.
inline bool wantsRemarks(mlir::Operation *op) { return op->getContext()->getRemarkEngine(); }

inline mlir::remark::RemarkOpts remarkOptions(Decision decision, mlir::Operation *op) {
  auto entry = op->getParentOfType<mlir::func::FuncOp>();
  return mlir::remark::RemarkOpts::name(op->getName().getStringRef())
      .category(kRemarkCategories[static_cast<size_t>(decision)])
      .function(entry ? entry.getName() : "");
}

/// Says what was done with `op`.
template <typename... Args>
void remarkPassed(Decision decision, mlir::Operation *op, const char *text, const Args &...args) {
  if (wantsRemarks(op))
    mlir::remark::passed(op->getLoc(), remarkOptions(decision, op))
        << mlir::remark::add(text, args...);
}

/// Says why `op` was left alone.
template <typename... Args>
void remarkMissed(Decision decision, mlir::Operation *op, const char *text, const Args &...args) {
  if (wantsRemarks(op))
    mlir::remark::missed(op->getLoc(), remarkOptions(decision, op))
        << mlir::remark::reason(text, args...);
}

} // namespace doppio

#endif
