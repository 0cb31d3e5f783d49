#include "frontend/FileKind.h"

#include "frontend/Files.h"
#include "ir/Error.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/LEB128.h"

using namespace llvm;

namespace doppio::frontend {

StringRef describe(Format format) {
  return format == Format::Onnx         ? "an ONNX model"
         : format == Format::Caffe2     ? "a Caffe2 net"
         : format == Format::Caffe2Plan ? "a Caffe2 plan"
                                        : "an MLIR module";
}

static void rejectBySignature(StringRef content) {
  static constexpr StringLiteral kCheckpoint =
      "a PyTorch checkpoint or another Python pickle; export the model with torch.onnx.export";
  static constexpr StringLiteral kArchive = "a compressed archive; unpack it first";
  static constexpr StringLiteral kTar = "a tar archive; unpack it first";
  static constexpr struct {
    size_t offset;
    StringLiteral bytes, meaning;
  } kSignatures[] = {
      {0, "\x80\x02", kCheckpoint},
      {0, "\x80\x03", kCheckpoint},
      {0, "\x80\x04", kCheckpoint},
      {0, "\x80\x05", kCheckpoint},
      {0, "\x1f\x8b", "compressed with gzip; unpack it first"},
      {0,
       "\xfd"
       "7zXZ",
       kArchive},
      {0, "\x28\xb5\x2f\xfd", kArchive},
      {4, "1AY&SY", kArchive}, // bzip2
      {0, "7z\xbc\xaf", kArchive},
      {257, StringLiteral::withInnerNUL("ustar\0"), kTar},
      {257, StringLiteral::withInnerNUL("ustar  \0"), kTar},
      {0, "\x93NUMPY", "a NumPy array, not a model"},
      {0, "\x89HDF", "an HDF5 file, as Keras writes; convert the model to ONNX"},
      {0, "GGUF", "a GGUF file; export the original model to ONNX"},
      {0,
       "\x7f"
       "ELF",
       "a compiled library or program, not a model; 'doppio inspect' describes a library"},
      {4, "TFL3", "a TensorFlow Lite model; convert it to ONNX"},
      {4, "ORTM", "in ONNX Runtime's own format; give the .onnx file that it was made from"},
      // The end of a 64-bit length, and the start of the JSON header.
      {4, StringLiteral::withInnerNUL("\0\0\0\0{"),
       "a safetensors file, which holds weights but no net; export the model to ONNX"},
  };
  for (const auto &[offset, bytes, meaning] : kSignatures)
    if (content.substr(offset).starts_with(bytes))
      fail("this is {0}", meaning);

  if (content.starts_with("PK\3\4")) {
    StringRef firstMember = content.take_front(512);
    if (firstMember.contains(".npy"))
      fail("this is an .npz file of NumPy arrays, not a model");
    fail("this is {0}", firstMember.contains("/data") || firstMember.contains("/version")
                            ? kCheckpoint
                            : "a zip archive; unpack it first");
  }
}

/// Removes one token from `text`: a word, a quoted string or a character. Skips the comments of
/// both protobuf and MLIR, and with them MLIR's aliases, whose matrices have a line for each row.
static StringRef takeToken(StringRef &text) {
  text = text.ltrim();
  while (text.starts_with("#") || text.starts_with("//"))
    do
      text = text.split('\n').second.ltrim();
    while (text.starts_with("["));
  StringRef token = text.take_while([](char c) { return isAlnum(c) || c == '_' || c == '.'; });
  if (text.starts_with("\"") || text.starts_with("'")) {
    size_t end = 1;
    while (end < text.size() && text[end] != text.front())
      end += text[end] == '\\' ? 2 : 1;
    token = text.take_front(end + 1);
  } else if (token.empty()) {
    token = text.take_front();
  }
  text = text.drop_front(token.size());
  return token;
}

static std::optional<Format> detectText(StringRef text) {
  StringRef rest = text, first = takeToken(rest);
  if (first == "<" && (text.take_front(1024).contains_insensitive("<html") ||
                       rest.starts_with_insensitive("!doctype html")))
    fail("this is an HTML page, not a model; the download probably gave the page about the file");
  if (first == "{")
    fail("this is a JSON file, not a model");
  if (is_contained({"!", "module", "func.func", "net.state", "\"builtin.module\""}, first))
    return Format::Mlir;

  // In protobuf's text format, the first field that is a message tells the schema.
  for (StringRef field = first, token; !(token = takeToken(rest)).empty();) {
    if (token == "{" || token == "<") {
      if (field == "op")
        return Format::Caffe2;
      if (field == "network" || field == "execution_step")
        return Format::Caffe2Plan;
      if (field == "layer" || field == "layers")
        fail("this is a net of the first Caffe; convert it to Caffe2 or ONNX");
      if (field == "graph" || field == "opset_import")
        fail("this is ONNX as text; save the model in the binary format, with onnx.save");
    }
    if (token != ":")
      field = token;
  }
  return std::nullopt;
}

namespace {
/// The fields of a protobuf message, without the messages inside them.
class Fields {
public:
  explicit Fields(StringRef bytes) : rest(bytes) {
    while (!rest.empty() && state == State::Whole)
      takeField();
  }

  bool hasNumber(unsigned field) const { return numbers[field]; }
  /// The first string or message in the field, as far as it is there.
  std::optional<StringRef> firstBytes(unsigned field) const { return payloads[field]; }

  enum class State : uint8_t { Whole, CutShort, Malformed } state = State::Whole;

private:
  uint64_t takeVarint() {
    unsigned length = 0;
    const char *error = nullptr;
    uint64_t value = decodeULEB128(rest.bytes_begin(), &length, rest.bytes_end(), &error);
    rest = rest.drop_front(length);
    if (error)
      state = rest.empty() ? State::CutShort : State::Malformed;
    return value;
  }

  StringRef take(uint64_t count) {
    if (count > rest.size())
      state = State::CutShort;
    StringRef taken = rest.take_front(count);
    rest = rest.drop_front(taken.size());
    return taken;
  }

  void takeField() {
    enum WireType : uint8_t { Varint = 0, Fixed64 = 1, Bytes = 2, Fixed32 = 5 };
    uint64_t tag = takeVarint(), type = tag & 7, field = std::min<uint64_t>(tag >> 3, kOthers);
    if (state != State::Whole)
      return;
    if (field == 0 || !is_contained({Varint, Fixed64, Bytes, Fixed32}, type)) {
      state = State::Malformed;
    } else if (type == Varint) {
      takeVarint();
      numbers[field] = true;
    } else if (type == Bytes) {
      StringRef payload = take(takeVarint());
      payloads[field] = payloads[field].value_or(payload);
    } else {
      take(type == Fixed64 ? 8 : 4);
    }
  }

  /// No field from this one on tells the formats apart.
  static constexpr unsigned kOthers = 9;
  StringRef rest;
  std::array<bool, kOthers + 1> numbers{};
  std::array<std::optional<StringRef>, kOthers + 1> payloads;
};
} // namespace

/// Only an OperatorDef has a string, its type, in field 4.
static bool isOperator(std::optional<StringRef> bytes) {
  return bytes && Fields(*bytes).firstBytes(4);
}

// An ONNX model has a version in field 1 and its graph in field 7, and an ONNX tensor has its type
// in field 2. A Caffe2 net has its operators in field 2, where a plan has its nets.
static std::optional<Format> detectProtobuf(StringRef content) {
  Fields top(content);
  if (top.hasNumber(2) && !top.firstBytes(1) && top.state == Fields::State::Whole)
    fail("this is an ONNX tensor, such as a test input, not a model");

  std::optional<Format> format;
  std::optional<StringRef> second = top.firstBytes(2);
  // In field 2, ONNX has the exporter's name.
  if (top.hasNumber(1) && !top.firstBytes(7) && second && !asText(*second))
    fail("this is a protobuf message of another kind, such as a TensorFlow SavedModel or a Core ML "
         "model; convert it to ONNX");
  if (top.hasNumber(1))
    format = Format::Onnx;
  else if (isOperator(second))
    format = Format::Caffe2;
  else if (second && isOperator(Fields(*second).firstBytes(2)))
    format = Format::Caffe2Plan;

  if (format && top.state == Fields::State::CutShort)
    fail("the file is truncated: it begins as {0}, but ends early, after {1} bytes",
         describe(*format), content.size());
  return format;
}

std::optional<Format> detectFormat(StringRef content) {
  rejectBySignature(content);
  if (content.starts_with("ML\xefR"))
    return Format::Mlir;
  if (content.starts_with("\xff\xfe") || content.starts_with("\xfe\xff"))
    fail("this is text in UTF-16; save it as UTF-8");
  std::optional<StringRef> text = asText(content);
  return text ? detectText(*text) : detectProtobuf(content);
}

} // namespace doppio::frontend
