#include "frontend/caffe2/Net.h"

#include "frontend/Files.h"
#include "frontend/caffe2/Wire.pb.h"
#include "ir/Error.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

using namespace llvm;
namespace protobuf = google::protobuf;

namespace doppio::frontend::caffe2 {

namespace {
struct FirstError : protobuf::io::ErrorCollector {
  void AddError(int line, protobuf::io::ColumnNumber column, const std::string &text) override {
    if (message.empty())
      message = formatv("line {0}, column {1}: {2}", line + 1, column + 1, text);
  }
  std::string message;
};
} // namespace

/// The parser recurses, and by default without a limit.
static constexpr int kMaxTextNesting = 100;

static void parseText(StringRef text, wire::Net &net) {
  protobuf::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  FirstError error;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMaxTextNesting);
  if (!parser.Parse(&stream, &net))
    fail("the text is not a well-formed Caffe2 net: {0}", error.message);
}

static Array takeFloats(protobuf::RepeatedField<float> &field) {
  auto owner = std::make_shared<protobuf::RepeatedField<float>>();
  owner->Swap(&field);
  StringRef bytes(reinterpret_cast<const char *>(owner->data()), owner->size() * sizeof(float));
  return {Element::F32, {owner->size()}, bytes, owner};
}

static std::vector<std::string> takeTexts(protobuf::RepeatedPtrField<std::string> &field) {
  return {std::make_move_iterator(field.begin()), std::make_move_iterator(field.end())};
}

static Net takeNet(wire::Net &from);

static Argument takeArgument(wire::Argument &from) {
  Argument argument{.name = from.name(),
                    .integers = {from.ints().begin(), from.ints().end()},
                    .texts = takeTexts(*from.mutable_strings())};
  if (from.has_f())
    argument.real = from.f();
  if (from.has_i())
    argument.integer = from.i();
  if (from.has_s())
    argument.text = std::move(*from.mutable_s());
  if (from.floats_size() > 0)
    argument.reals = takeFloats(*from.mutable_floats());
  if (from.has_n())
    argument.nets.push_back(takeNet(*from.mutable_n()));
  for (wire::Net &net : *from.mutable_nets())
    argument.nets.push_back(takeNet(net));
  return argument;
}

static Net takeNet(wire::Net &from) {
  Net net{.externalInputs = takeTexts(*from.mutable_external_input()),
          .externalOutputs = takeTexts(*from.mutable_external_output())};
  for (wire::Operator &op : *from.mutable_op()) {
    const wire::Device &device =
        op.device_option().has_random_seed() ? op.device_option() : from.device_option();
    Operator taken{.name = op.name().empty() && op.output_size() > 0 ? op.output(0) : op.name(),
                   .type = op.type(),
                   .inputs = takeTexts(*op.mutable_input()),
                   .outputs = takeTexts(*op.mutable_output()),
                   .seed = (uint64_t(device.random_seed()) << 32) + net.operators.size()};
    for (wire::Argument &argument : *op.mutable_arg())
      taken.arguments.push_back(takeArgument(argument));
    net.operators.push_back(std::move(taken));
  }
  return net;
}

Net parseNet(StringRef content) {
  if (content.size() > INT32_MAX)
    fail("the file is larger than 2 GB, which a Caffe2 net cannot be");
  wire::Net net;
  if (std::optional<StringRef> text = asText(content))
    parseText(*text, net);
  else if (!net.ParseFromArray(content.data(), static_cast<int>(content.size())))
    fail("the file is not a well-formed Caffe2 net; it may be truncated or damaged");
  return takeNet(net);
}

} // namespace doppio::frontend::caffe2
