#ifndef DOPPIO_CODEGEN_HOST_KERNELCACHE_H
#define DOPPIO_CODEGEN_HOST_KERNELCACHE_H

#include "ir/Symbols.h"

#include <unordered_map>

namespace doppio::codegen {

/// Finds the kernels that differ only in the names of their symbols, as those of two layers do, so
/// that they are emitted once.
class KernelCache {
public:
  struct Form {
    /// One for all such kernels. It has no operands, and each symbol is named by its number.
    net::KernelOp plain;
    /// What those numbers stand for in the kernel at hand.
    Shape symbols;

    /// A size of `plain`, as one of the kernel at hand.
    Size translate(const Size &size) const;
  };
  Form formOf(net::KernelOp kernel);

private:
  std::unordered_map<size_t, std::vector<mlir::OwningOpRef<net::KernelOp>>> known;
};

/// The number that names a symbol of a plain kernel.
inline int64_t symbolNumber(llvm::StringRef name) { return std::stoll(name.str()); }

/// What a profiler shows: the first operations and the first node, as in
/// `kernel.packed_conv.add.relu.of.layer1_0_conv1`. It has only letters, digits, '_' and '.'.
std::string nameOf(net::KernelOp kernel);

} // namespace doppio::codegen

#endif
