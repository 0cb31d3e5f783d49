#include "frontend/caffe2/Decoding.h"

#include "frontend/Files.h"
#include "frontend/Protobuf.h"
#include "ir/Error.h"
#include "ir/Suggestion.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

using namespace llvm;
namespace protobuf = google::protobuf;

namespace doppio::frontend::caffe2 {

/// The fields that Caffe2 has had and Wire.proto leaves out, since they change no result.
static bool isKnownAndUnread(StringRef message, StringRef field) {
  static constexpr std::pair<StringLiteral, StringLiteral> kUnread[] = {
      {"Argument", "t tensors qtensors"},
      {"Device", "device_type device_id cuda_gpu_id hip_gpu_id node_name numa_node_id extra_info"},
      {"Operator", "engine control_input debug_info domain op_version"},
      {"Net", "type num_workers arg partition_info"},
      {"Step", "criteria_network concurrent_substeps report_net report_interval"},
      {"Plan", "name"}};
  return any_of(kUnread, [&](const auto &unread) {
    return unread.first == message && is_contained(split(unread.second, ' '), field);
  });
}

namespace {
class Complaints : public protobuf::io::ErrorCollector {
public:
  void AddError(int line, protobuf::io::ColumnNumber column, const std::string &text) override {
    if (firstError.empty())
      firstError = formatv("line {0}, column {1}: {2}", line + 1, column + 1, text);
  }

  /// The parser tells of a field that it skips only in words: Message type "T" has no field named
  /// "f".
  void AddWarning(int line, protobuf::io::ColumnNumber, const std::string &text) override {
    SmallVector<StringRef> parts;
    StringRef(text).split(parts, '"');
    if (parts.size() != 5 || !heard.insert(text).second)
      return;
    if (const auto *type =
            protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(parts[1].str()))
      judge(*type, parts[3], line + 1);
  }

  std::string firstError;
  std::vector<std::string> warnings;

private:
  void judge(const protobuf::Descriptor &type, StringRef field, int line) {
    if (isKnownAndUnread(type.name(), field))
      return;
    auto fields = map_to_vector(seq(type.field_count()),
                                [&](int i) { return StringRef(type.field(i)->name()); });
    std::string problem = formatv("line {0}: Caffe2 has no field '{1}' there", line, field);
    bool isSlip =
        any_of(fields, [&](StringRef known) { return field.edit_distance_insensitive(known) < 2; });
    if (isSlip && firstError.empty())
      firstError = problem + didYouMean(field, fields);
    else if (warnings.size() < kMostWarnings)
      warnings.push_back(problem + ", so it is ignored" + didYouMean(field, fields));
  }

  static constexpr size_t kMostWarnings = 20;
  StringSet<> heard;
};
} // namespace

void decodeText(StringRef text, protobuf::Message &message, StringRef kind, Warn warn) {
  // The first comment would run to the end of the file.
  if (!text.contains('\n') && text.contains('\r') && text.contains('#'))
    fail("its lines end in CR alone; save it with LF or CRLF");
  protobuf::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  Complaints complaints;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&complaints);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMaxMessageDepth);
  if (!parser.Parse(&stream, &message) || !complaints.firstError.empty())
    fail("the text is not a well-formed Caffe2 {0}: {1}", kind, complaints.firstError);
  for_each(complaints.warnings, warn);
}

void decode(StringRef content, protobuf::Message &message, StringRef kind, Warn warn) {
  if (content.size() > INT32_MAX)
    fail("the file is larger than 2 GB, which a Caffe2 {0} cannot be", kind);
  if (std::optional<StringRef> text = asText(content))
    decodeText(*text, message, kind, warn);
  else if (!parseMessage(content, message))
    fail("the file is not a well-formed Caffe2 {0}; it may be truncated or damaged", kind);
}

} // namespace doppio::frontend::caffe2
