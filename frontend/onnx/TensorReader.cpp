#include "frontend/onnx/TensorReader.h"

#include "ir/Error.h"
#include "ir/Limits.h"
#include "ir/Types.h"

#include <cstring>

using llvm::StringRef;

namespace doppio::frontend::onnx {

static constexpr int32_t kExternalLocation = 1;

TensorReader::TensorReader(proto::Model &model, const ImportOptions &options)
    : modelBytes(static_cast<int64_t>(model.ByteSizeLong())), external(options) {
  for (proto::Tensor &tensor : *model.mutable_graph()->mutable_initializer())
    if (tensor.has_raw_data())
      adopted[&tensor].reset(tensor.release_raw_data());
}

/// Each entry holds one element in its low bytes; for the 16-bit floats, their bits.
template <typename Field>
static Array readField(const Field &values, Element element, const Ints &shape) {
  TensorSpec spec{element, toShape(shape)};
  if (product(spec.shape) != values.size())
    fail("a tensor of type {0} needs {1} values, but has {2}", spec, product(spec.shape),
         values.size());
  Array array(element, shape);
  int64_t width = bytesOf(element);
  for (int i = 0; i < values.size(); ++i)
    std::memcpy(array.mutableData() + i * width, &values[i], width);
  return array;
}

Array TensorReader::readExternal(const proto::Tensor &tensor, Element element, const Ints &shape) {
  StringRef location;
  uint64_t offset = 0, length = TensorSpec{element, toShape(shape)}.bytes().value();
  for (const proto::Tensor::Entry &entry : tensor.external_data()) {
    StringRef key = entry.key(), value = entry.value();
    if (key == "location")
      location = value;
    else if ((key == "offset" || key == "length") &&
             value.getAsInteger(10, key == "offset" ? offset : length))
      fail("the {0} of its external data is '{1}', which is not a number of bytes", key, value);
  }
  std::shared_ptr<const llvm::MemoryBuffer> part = external.read(location, offset, length);
  return {element, shape, part->getBuffer(), part};
}

Array TensorReader::readStored(const proto::Tensor &tensor, Element element, const Ints &shape) {
  if (tensor.data_location() == kExternalLocation)
    return readExternal(tensor, element, shape);
  std::shared_ptr<const std::string> raw = adopted.lookup(&tensor);
  if (tensor.has_raw_data())
    raw = std::make_shared<const std::string>(tensor.raw_data());
  if (raw && !raw->empty())
    return {element, shape, *raw, raw};
  switch (element) {
  case Element::F32:
    return readField(tensor.float_data(), element, shape);
  case Element::F64:
    return readField(tensor.double_data(), element, shape);
  case Element::I64:
    return readField(tensor.int64_data(), element, shape);
  case Element::U32:
  case Element::U64:
    return readField(tensor.uint64_data(), element, shape);
  default:
    return readField(tensor.int32_data(), element, shape);
  }
}

template <typename Stored>
static Ints dimensionsOf(const Stored &tensor) {
  requireRank(tensor.dims_size());
  Ints shape(tensor.dims().begin(), tensor.dims().end());
  if (llvm::any_of(shape, [](int64_t size) { return size < 0; }))
    fail("the shape {0} has a negative size", toString(toShape(shape)));
  return shape;
}

Array TensorReader::read(const proto::Tensor &tensor) {
  Array array = readStored(tensor, elementOfCode(tensor.data_type()), dimensionsOf(tensor));
  // Generated code relies on a bool's byte being 0 or 1.
  if (array.element() == Element::Bool)
    return Array::ofInts(Element::Bool, array.shape(), array.ints());
  return array;
}

Array TensorReader::readNarrow(const proto::Tensor &tensor, const NarrowType &type) {
  Ints shape = dimensionsOf(tensor);
  int64_t perByte = 8 / type.bits, mask = (int64_t(1) << type.bits) - 1;
  int64_t signBit = isSigned(type.wide) ? mask / 2 + 1 : 0;
  Array packed =
      readStored(tensor, Element::U8, {ceilDiv(product(toShape(shape)), perByte).value()});
  Array array(type.wide, shape);
  StringRef bytes = packed.bytes();
  for (int64_t i = 0; i < array.size(); ++i) {
    int64_t code = (static_cast<uint8_t>(bytes[i / perByte]) >> (i % perByte * type.bits)) & mask;
    array.mutableData()[i] = static_cast<char>((code ^ signBit) - signBit);
  }
  return array;
}

Array TensorReader::read(const proto::SparseTensor &tensor) {
  Array values = read(tensor.values()), indices = read(tensor.indices());
  Array dense(values.element(), dimensionsOf(tensor));
  // An index is either an offset, or a row of coordinates.
  Ints bounds = indices.rank() == 2 ? Ints(dense.shape()) : Ints{dense.size()};
  if (!isInteger(indices.element()) || indices.size() != values.size() * std::ssize(bounds))
    fail("the sparse tensor's indices do not fit its {0} values", values.size());
  int64_t width = bytesOf(dense.element()), next = 0;
  for (int64_t i = 0; i < values.size(); ++i) {
    int64_t offset = 0;
    for (int64_t bound : bounds) {
      int64_t index = indices.getInt(next++);
      if (index < 0 || index >= bound)
        fail("the sparse tensor's index {0} is out of range", index);
      offset = offset * bound + index;
    }
    std::memcpy(dense.mutableData() + offset * width, values.bytes().data() + i * width, width);
  }
  return dense;
}

} // namespace doppio::frontend::onnx
