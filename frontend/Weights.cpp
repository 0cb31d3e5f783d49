#include "frontend/Weights.h"

#include "frontend/Files.h"
#include "ir/Error.h"
#include "ir/Ops.h"
#include "ir/builder/Settings.h"
#include "llvm/Support/Alignment.h"
#include "llvm/Support/Endian.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace doppio::frontend {

[[noreturn]] static void failFormat(const Twine &cause) {
  fail("this is not a well-formed safetensors file: {0}", cause.str());
}

/// A checkpoint writes a byte that JSON cannot hold as the character U+EF00 + byte.
static std::string unescapeName(StringRef text) {
  std::string name;
  while (!text.empty()) {
    ArrayRef<uint8_t> bytes(text.bytes_begin(), text.bytes_end());
    bool isEscape = bytes.size() >= 3 && bytes[0] == 0xee && bytes[1] >= 0xbc;
    name += isEscape ? static_cast<char>((bytes[1] & 3) << 6 | (bytes[2] & 0x3f)) : text.front();
    text = text.drop_front(isEscape ? 3 : 1);
  }
  return name;
}

/// The JSON parser recurses without a limit.
static void limitNesting(StringRef text) {
  constexpr int kMaxDepth = 16;
  int depth = 0;
  bool inString = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"')
      inString = !inString;
    else if (inString)
      i += text[i] == '\\';
    else if (text[i] == ']' || text[i] == '}')
      --depth;
    else if ((text[i] == '[' || text[i] == '{') && ++depth > kMaxDepth)
      failFormat("its header is nested too deeply");
  }
}

static Ints readCounts(const json::Object &entry, StringRef key) {
  const json::Array *list = entry.getArray(key);
  if (!list)
    fail("it has no list '{0}'", key);
  Ints counts;
  for (const json::Value &value : *list) {
    counts.push_back(value.getAsInteger().value_or(-1));
    if (counts.back() < 0)
      fail("'{0}' must hold whole numbers that are not negative", key);
  }
  return counts;
}

static Array readTensor(const json::Value &value, StringRef data,
                        const std::shared_ptr<MemoryBuffer> &file) {
  const json::Object *entry = value.getAsObject();
  if (!entry)
    fail("its description is not a JSON object");
  StringRef type = entry->getString("dtype").value_or("");
  std::optional<Element> element = parseElement(type.lower());
  if (!element)
    fail("the type '{0}' is not supported", type);
  Ints offsets = readCounts(*entry, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1] || offsets[1] > std::ssize(data))
    fail("its bytes do not lie inside the file, which may be truncated");
  StringRef bytes = data.slice(offsets[0], offsets[1]);
  if (*element == Element::Bool && bytes.find_first_not_of(StringRef("\0\1", 2)) != StringRef::npos)
    fail("a bool is neither 0 nor 1");
  Array mapped(*element, readCounts(*entry, "shape"), bytes, file);
  if (isAddrAligned(Align(bytesOf(*element)), bytes.data()))
    return mapped;
  Array aligned(*element, mapped.shape());
  llvm::copy(bytes, aligned.mutableData());
  return aligned;
}

GivenWeights::GivenWeights(StringRef path) {
  constexpr uint64_t kMaxHeaderBytes = 100'000'000;
  std::shared_ptr<MemoryBuffer> file = readFile(path);
  StringRef content = file->getBuffer();
  if (content.size() < sizeof(uint64_t))
    failFormat("it is too short");
  if (content.starts_with("PK\3\4"))
    fail("this is a zip archive, as torch.save and numpy.savez write; save the tensors as "
         "safetensors");
  uint64_t length = support::endian::read64le(content.data());
  content = content.drop_front(sizeof(uint64_t));
  if (length > content.size() || length > kMaxHeaderBytes)
    failFormat("the length of its header is out of range, so it is truncated or of another format");

  limitNesting(content.take_front(length));
  Expected<json::Value> header = json::parse(content.take_front(length));
  if (!header)
    failFormat("its header is not JSON: " + llvm::toString(header.takeError()));
  if (!header->getAsObject())
    failFormat("its header is not a JSON object");
  const json::Object *metadata = header->getAsObject()->getObject("__metadata__");
  const json::Value *version = metadata ? metadata->get("doppio_checkpoint_version") : nullptr;
  isCheckpoint = version != nullptr;
  if (version && version->getAsString() != "1")
    fail("the checkpoint has version {0}, but this doppio reads only version 1", *version);
  for (const auto &entry : *header->getAsObject()) {
    StringRef name = entry.first;
    if (name != "__metadata__")
      about("the tensor '" + name + "'", [&] {
        arrays.emplace(unescapeName(name),
                       readTensor(entry.second, content.drop_front(length), file));
      });
  }
}

static TensorSpec specOf(const Array &array) { return {array.element(), toShape(array.shape())}; }

const Array *GivenWeights::find(StringRef name, const TensorSpec &wanted) const {
  auto found = arrays.find(name);
  if (found == arrays.end())
    return nullptr;
  if (TensorSpec given = specOf(found->second); given != wanted)
    fail("the tensor '{0}' is {1}, but in the model it is {2}", name, given, wanted);
  return &found->second;
}

Array GivenWeights::take(StringRef name, const Array &stored) {
  const Array *given = isFloat(stored.element()) ? find(name, specOf(stored)) : nullptr;
  if (!given)
    return stored;
  taken.insert(name);
  return *given;
}

void GivenWeights::applyTo(mlir::ModuleOp module) const {
  StringSet<> used = taken;
  auto replacement = [&](StringRef name, mlir::ElementsAttr old, bool isFixed) {
    const Array *given = find(name, TensorSpec::of(old.getType()));
    if (!given)
      return old;
    if (isFixed && given->bytes() != Array::from(old).bytes())
      fail("the weight '{0}' has decided a size, a branch or a setting of this IR; give --weights "
           "when importing the model",
           name);
    used.insert(name);
    return given->toAttribute(module.getContext());
  };
  module.walk([&](net::WeightOp weight) {
    if (!taken.contains(weight.getName()))
      weight.setValueAttr(
          replacement(weight.getName(), weight.getValue(), weight->hasAttr(kFixedAttribute)));
  });
  for (auto state : module.getOps<net::StateOp>())
    state.setInitialAttr(replacement(state.getName(), state.getInitial(), /*isFixed=*/false));

  // A checkpoint also holds the inputs that --carry kept.
  DenseSet<StringRef> inputs;
  for (auto entry : module.getOps<mlir::func::FuncOp>())
    for (unsigned number = 0; number < entry.getNumArguments(); ++number)
      if (auto name = entry.getArgAttrOfType<mlir::StringAttr>(number, net::kNameAttribute))
        inputs.insert(name);
  for (StringRef name : make_first_range(arrays))
    if (!used.contains(name) && !(isCheckpoint && inputs.contains(name)) &&
        !name.starts_with("optimizer.") && !name.starts_with("random."))
      fail("the model uses no weight or state named '{0}'", name);
  if (used.empty())
    fail("the file holds no weights");
}

} // namespace doppio::frontend
