#ifndef DOPPIO_FRONTEND_ONNX_FUNCTIONS_H
#define DOPPIO_FRONTEND_ONNX_FUNCTIONS_H

#include "frontend/onnx/Schedule.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"

#include <optional>

namespace doppio::frontend::onnx {

/// The functions that a model defines for its own nodes to call.
class Functions {
public:
  /// Throws unless inlining all calls ends, and within the limits on depth and size.
  explicit Functions(const proto::Model &model);

  /// The function that `node` calls, if any.
  const proto::Function *find(const proto::Node &node) const;

private:
  /// Of some nodes with their calls inlined.
  struct Extent {
    int64_t nodes = 0, depth = 0;
    /// What their names take, with those of the calls that lead to them.
    size_t nameBytes = 0;
  };
  /// A function that is being measured has an entry without a value.
  using Extents = llvm::DenseMap<const proto::Function *, std::optional<Extent>>;

  Extent measure(const Nodes &nodes, int64_t depth, Extents &known) const;

  int64_t modelBytes;
  llvm::StringMap<const proto::Function *> byName;
};

} // namespace doppio::frontend::onnx

#endif
