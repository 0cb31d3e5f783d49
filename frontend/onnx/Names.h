// What nodes and operators are called, in look-ups and in messages.

#ifndef DOPPIO_FRONTEND_ONNX_NAMES_H
#define DOPPIO_FRONTEND_ONNX_NAMES_H

#include "frontend/onnx/Model.pb.h"
#include "llvm/ADT/StringRef.h"

namespace doppio::frontend::onnx {

/// The default domain has two spellings, of which this keeps the empty one.
inline llvm::StringRef canonicalDomain(llvm::StringRef domain) {
  return domain == "ai.onnx" ? "" : domain;
}

/// `Conv`, `com.microsoft.Gelu` or `local.Block:wide`.
inline std::string operatorName(llvm::StringRef domain, const std::string &type,
                                const std::string &overload) {
  std::string name = canonicalDomain(domain).empty() ? type : domain.str() + "." + type;
  return overload.empty() ? name : name + ":" + overload;
}

inline std::string operatorName(const proto::Node &node) {
  return operatorName(node.domain(), node.op_type(), node.overload());
}

/// A node without a name goes by that of its first output.
inline llvm::StringRef nodeName(const proto::Node &node) {
  for (const std::string &output : node.output())
    if (node.name().empty() && !output.empty())
      return output;
  return node.name();
}

} // namespace doppio::frontend::onnx

#endif
