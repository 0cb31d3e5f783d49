// The Caffe2 importer: a net or a plan, binary or text, with an init net or without.

#include "test/fuzz/Mutator.h"
#include "test/fuzz/Request.h"

#include <google/protobuf/text_format.h>

namespace doppio::fuzz {

namespace wire = frontend::caffe2::wire;

const char *const kCaseType = "doppio.fuzz.proto.Caffe2Case";

static void fitFills(wire::Net &net) {
  for (wire::Operator &op : *net.mutable_op()) {
    if (!op.type().starts_with("GivenTensor"))
      continue;
    for (const wire::Argument &shape : op.arg())
      for (wire::Argument &values : *op.mutable_arg()) {
        if (shape.name() != "shape" || values.name() != "values")
          continue;
        if (op.type() == "GivenTensorFill" || op.type() == "GivenTensorDoubleFill")
          fitValues(*values.mutable_floats(), shape.ints());
        else
          fitValues(*values.mutable_ints(), shape.ints());
      }
  }
}

/// An init net may fill up to 64 GiB, as real ones do, which takes longer than an input may.
static bool fillsSlowly(const wire::Net &init) {
  for (const wire::Operator &op : init.op())
    for (const wire::Argument &shape : op.arg()) {
      double count = 1;
      for (int64_t size : shape.ints())
        count *= static_cast<double>(size);
      if (shape.name() == "shape" && count > 0x1p26 && count <= 0x1p36)
        return true;
    }
  return false;
}

Refusal read(std::string_view input) {
  proto::Caffe2Case given;
  if (!given.ParseFromArray(input.data(), static_cast<int>(input.size())))
    return "this is not a case";
  if (fillsSlowly(given.init()))
    return "its fills are left to the tests of hostile models";
  auto write = [&](const google::protobuf::Message &message) {
    if (!given.as_text())
      return message.SerializeAsString();
    std::string text;
    google::protobuf::TextFormat::PrintToString(message, &text);
    return text;
  };
  auto writeNet = [&](wire::Net net) {
    if (!given.request().keeps_values())
      fitFills(net);
    return write(net);
  };
  return importFiles(given.request(), given.has_net() ? writeNet(given.net()) : write(given.plan()),
                     given.has_init() ? std::optional(writeNet(given.init())) : std::nullopt);
}

} // namespace doppio::fuzz
