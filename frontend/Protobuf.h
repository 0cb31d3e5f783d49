#ifndef DOPPIO_FRONTEND_PROTOBUF_H
#define DOPPIO_FRONTEND_PROTOBUF_H

#include "ir/Limits.h"
#include "llvm/ADT/StringRef.h"

namespace google::protobuf {
class MessageLite;
} // namespace google::protobuf

namespace doppio::frontend {

/// A level of nesting is a graph, a node and an attribute, and the innermost holds a few more.
inline constexpr int kMaxMessageDepth = 3 * kMaxNesting + 10;

/// Reads the binary format, of at most 2 GB. Returns false if the bytes are malformed, and throws
/// if they are nested too deeply.
bool parseMessage(llvm::StringRef bytes, google::protobuf::MessageLite &message);

} // namespace doppio::frontend

#endif
