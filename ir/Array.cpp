#include "ir/Array.h"

#include "ir/Error.h"
#include "ir/Limits.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/DialectResourceBlobManager.h"

#include <cmath>
#include <cstring>

using namespace mlir;
using llvm::APFloat;

namespace doppio {

/// Up to this many elements, a constant is a uniqued attribute, which prints in place.
static constexpr int64_t kMaxInlineElements = 64;

static int64_t countElements(Element element, ArrayRef<int64_t> shape) {
  requireRank(shape.size());
  double bytes = static_cast<double>(bytesOf(element));
  for (int64_t size : shape) {
    if (size < 0)
      fail("the shape {0} has a negative size", toString(toShape(shape)));
    bytes *= static_cast<double>(size);
  }
  if (bytes > static_cast<double>(Array::kMaxBytes))
    fail("a constant of type {0}{1} is too large", element, toString(toShape(shape)));
  return product(toShape(shape)).value();
}

Array::Array(Element element, ArrayRef<int64_t> shape)
    : elementType(element), sizes(shape), count(countElements(element, shape)),
      data(static_cast<char *>(std::calloc(count + 1, bytesOf(element)))), owner(data, std::free) {
  if (!data)
    fail("there is not enough memory for a constant of type {0}{1}", element,
         toString(toShape(shape)));
}

Array::Array(Element element, ArrayRef<int64_t> shape, StringRef bytes,
             std::shared_ptr<const void> owner)
    : elementType(element), sizes(shape), count(countElements(element, shape)),
      data(const_cast<char *>(bytes.data())), owner(std::move(owner)) {
  if (static_cast<int64_t>(bytes.size()) != count * bytesOf(element))
    fail("a tensor of type {0}{1} needs {2} bytes, but has {3}", element, toString(toShape(shape)),
         count * bytesOf(element), bytes.size());
}

static Array allocateFor(Element element, ArrayRef<int64_t> shape, size_t values) {
  if (countElements(element, shape) != static_cast<int64_t>(values))
    fail("a tensor of type {0}{1} needs {2} values, but has {3}", element, toString(toShape(shape)),
         countElements(element, shape), values);
  return {element, shape};
}

Array Array::ofFloats(Element element, ArrayRef<int64_t> shape, ArrayRef<double> values) {
  Array array = allocateFor(element, shape, values.size());
  for (int64_t i = 0; i < array.size(); ++i)
    array.setFloat(i, values[i]);
  return array;
}

Array Array::ofInts(Element element, ArrayRef<int64_t> shape, ArrayRef<int64_t> values) {
  Array array = allocateFor(element, shape, values.size());
  for (int64_t i = 0; i < array.size(); ++i)
    array.setInt(i, values[i]);
  return array;
}

StringRef Array::bytes() const { return {data, static_cast<size_t>(count * bytesOf(elementType))}; }

Array Array::reshaped(ArrayRef<int64_t> shape) const {
  return {elementType, shape, bytes(), owner};
}

Array Array::from(ElementsAttr attribute) {
  std::optional<Element> element = toElement(attribute.getElementType());
  if (!element)
    fail("{0} is not an element type of the net dialect", attribute.getElementType());
  ArrayRef<int64_t> shape = attribute.getShapedType().getShape();
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(attribute)) {
    const AsmResourceBlob *blob = resource.getRawHandle().getBlob();
    if (!blob)
      fail("the weights are elided from this IR; print it with --keep-weights");
    return {*element, shape, StringRef(blob->getData().data(), blob->getData().size()), nullptr};
  }
  auto dense = dyn_cast<DenseElementsAttr>(attribute);
  if (!dense)
    fail("a constant must be a dense attribute or a dense resource");
  Array array(*element, shape);
  if (element == Element::Bool) {
    for (auto [i, value] : llvm::enumerate(dense.getValues<bool>()))
      array.data[i] = static_cast<char>(value);
    return array;
  }
  ArrayRef<char> raw = dense.getRawData(); // One element, for a splat.
  for (size_t done = 0; done < array.bytes().size(); done += raw.size())
    llvm::copy(raw, array.data + done);
  return array;
}

ElementsAttr Array::toAttribute(MLIRContext *context) const {
  auto type = RankedTensorType::get(sizes, toType(elementType, context));
  ArrayRef<char> raw(data, bytes().size());
  if (count <= kMaxInlineElements) {
    if (elementType == Element::Bool)
      return DenseElementsAttr::get(type,
                                    ArrayRef<bool>(SmallVector<bool>(raw.begin(), raw.end())));
    return DenseElementsAttr::getFromRawBuffer(type, raw);
  }
  size_t alignment = bytesOf(elementType);
  AsmResourceBlob blob =
      owner ? AsmResourceBlob(
                  raw, alignment, [owner = owner](void *, size_t, size_t) {}, false)
            : HeapAsmResourceBlob::allocateAndCopyWithAlign(raw, alignment);
  // MLIR resolves a clash of names by counting from 1, which is quadratic.
  size_t blobs = 0;
  DenseResourceElementsHandle::getManagerInterface(context).getBlobManager().getBlobMap(
      [&](const auto &map) { blobs = map.size(); });
  return DenseResourceElementsAttr::get(type, "w" + std::to_string(blobs), std::move(blob));
}

void Array::release(ElementsAttr attribute) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(attribute))
    resource.getRawHandle().getResource()->setBlob({});
}

template <typename T>
static T load(const char *data, int64_t index) {
  T value;
  std::memcpy(&value, data + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
static void store(char *data, int64_t index, T value) {
  std::memcpy(data + index * sizeof(T), &value, sizeof(T));
}

static const llvm::fltSemantics &semanticsOfHalf(Element element) {
  return element == Element::F16 ? APFloat::IEEEhalf() : APFloat::BFloat();
}

/// Truncates toward zero. Values out of range saturate, and NaN gives 0.
static int64_t saturatingInt(double value, Element element) {
  if (element == Element::Bool)
    return value != 0;
  if (std::isnan(value))
    return 0;
  auto bits = static_cast<int>(8 * bytesOf(element));
  if (isUnsigned(element)) {
    if (value >= std::ldexp(1.0, bits))
      return static_cast<int64_t>(llvm::maxUIntN(bits));
    return value <= 0 ? 0 : static_cast<int64_t>(static_cast<uint64_t>(value));
  }
  if (std::fabs(value) >= std::ldexp(1.0, bits - 1))
    return value < 0 ? llvm::minIntN(bits) : llvm::maxIntN(bits);
  return static_cast<int64_t>(value);
}

double Array::getFloat(int64_t index) const {
  switch (elementType) {
  case Element::F32:
    return load<float>(data, index);
  case Element::F64:
    return load<double>(data, index);
  case Element::F16:
  case Element::BF16:
    return APFloat(semanticsOfHalf(elementType), llvm::APInt(16, load<uint16_t>(data, index)))
        .convertToDouble();
  case Element::U64:
    return static_cast<double>(load<uint64_t>(data, index));
  default:
    return static_cast<double>(getInt(index));
  }
}

int64_t Array::getInt(int64_t index) const {
  switch (elementType) {
  case Element::Bool:
    return load<uint8_t>(data, index) != 0;
  case Element::I8:
    return load<int8_t>(data, index);
  case Element::I16:
    return load<int16_t>(data, index);
  case Element::I32:
    return load<int32_t>(data, index);
  case Element::U8:
    return load<uint8_t>(data, index);
  case Element::U16:
    return load<uint16_t>(data, index);
  case Element::U32:
    return load<uint32_t>(data, index);
  case Element::I64:
  case Element::U64:
    return load<int64_t>(data, index);
  default:
    return saturatingInt(getFloat(index), Element::I64);
  }
}

void Array::setFloat(int64_t index, double value) {
  if (elementType == Element::F32)
    return store(data, index, static_cast<float>(value));
  if (elementType == Element::F64)
    return store(data, index, value);
  if (!isFloat(elementType))
    return setInt(index, saturatingInt(value, elementType));
  APFloat half(value);
  bool losesInfo = false;
  half.convert(semanticsOfHalf(elementType), APFloat::rmNearestTiesToEven, &losesInfo);
  store(data, index, static_cast<uint16_t>(half.bitcastToAPInt().getZExtValue()));
}

void Array::setInt(int64_t index, int64_t value) {
  if (elementType == Element::F32)
    return store(data, index, static_cast<float>(value));
  if (isFloat(elementType))
    return setFloat(index, static_cast<double>(value));
  if (elementType == Element::Bool)
    value = value != 0;
  // The low bytes come first: both the host and the targets are little-endian.
  std::memcpy(data + index * bytesOf(elementType), &value, bytesOf(elementType));
}

SmallVector<double> Array::floats() const {
  SmallVector<double> values;
  for (int64_t i = 0; i < count; ++i)
    values.push_back(getFloat(i));
  return values;
}

Ints Array::ints() const {
  Ints values;
  for (int64_t i = 0; i < count; ++i)
    values.push_back(getInt(i));
  return values;
}

} // namespace doppio
