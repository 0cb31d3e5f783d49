// Protobuf's two formats. Both functions throw on what is malformed. `kind` is "net" or "plan".

#ifndef DOPPIO_FRONTEND_CAFFE2_DECODING_H
#define DOPPIO_FRONTEND_CAFFE2_DECODING_H

#include "frontend/caffe2/Net.h"

namespace google::protobuf {
class Message;
} // namespace google::protobuf

namespace doppio::frontend::caffe2 {

/// A field that Caffe2 does not have is skipped with a warning, unless it is one letter from a
/// field that matters.
void decodeText(llvm::StringRef text, google::protobuf::Message &message, llvm::StringRef kind,
                Warn warn);

/// A file's content, in either format.
void decode(llvm::StringRef content, google::protobuf::Message &message, llvm::StringRef kind,
            Warn warn);

} // namespace doppio::frontend::caffe2

#endif
