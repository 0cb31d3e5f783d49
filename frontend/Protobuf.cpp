#include "frontend/Protobuf.h"

#include "ir/Error.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message_lite.h>
#include <google/protobuf/wire_format_lite.h>

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;
using llvm::StringRef;

namespace doppio::frontend {

/// Takes each field with a length for a message, as far as it reads as one.
static bool isDeeperThan(StringRef bytes, int levels) {
  if (levels < 0)
    return true;
  CodedInputStream input(bytes.bytes_begin(), static_cast<int>(bytes.size()));
  while (uint32_t tag = input.ReadTag()) {
    bool hasLength =
        WireFormatLite::GetTagWireType(tag) == WireFormatLite::WIRETYPE_LENGTH_DELIMITED;
    int length = 0;
    if (hasLength ? !input.ReadVarintSizeAsInt(&length) : !WireFormatLite::SkipField(&input, tag))
      return false;
    if (hasLength && isDeeperThan(bytes.substr(input.CurrentPosition(), length), levels - 1))
      return true;
    if (!input.Skip(length))
      return false;
  }
  return false;
}

bool parseMessage(StringRef bytes, google::protobuf::MessageLite &message) {
  CodedInputStream input(bytes.bytes_begin(), static_cast<int>(bytes.size()));
  input.SetRecursionLimit(kMaxMessageDepth);
  if (message.ParseFromCodedStream(&input) && input.ConsumedEntireMessage())
    return true;
  // The parser does not say why it has failed.
  if (isDeeperThan(bytes, kMaxMessageDepth))
    fail("the file's graphs are nested more than {0} deep", kMaxNesting);
  return false;
}

} // namespace doppio::frontend
