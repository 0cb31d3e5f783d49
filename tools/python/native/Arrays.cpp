#include "tools/python/native/Arrays.h"

#include "tools/io/Error.h"

#include <algorithm>

namespace doppio::python {
namespace {

/// DLPack's DLManagedTensorVersioned. Its older DLManagedTensor begins with the tensor.
struct VersionedTensor {
  uint32_t major, minor;
  void *manager, *deleter;
  uint64_t flags;
  doppio_tensor tensor;
};
constexpr uint64_t kReadOnly = 1, kCopied = 2;
constexpr int32_t kManagedMemory = 13;

/// What every call needs from Python. These references are never released.
struct Imports {
  nb::handle arrays = nb::module_::import_("doppio._arrays").release();
  nb::handle ndarray = nb::getattr(nb::module_::import_("numpy"), "ndarray").release();
  nb::handle empty = nb::getattr(nb::module_::import_("numpy"), "empty").release();
  nb::handle dtypeName = PyUnicode_InternFromString("dtype");
};

const Imports &imports() {
  // An import can hand over the GIL, so the lock of a static's initialiser could deadlock.
  static const Imports *made = nullptr;
  if (!made)
    made = new Imports;
  return *made;
}

} // namespace

nb::tuple toTuple(std::span<const int64_t> sizes) {
  return makeTuple(sizes.size(), [&](size_t axis) { return nb::int_(sizes[axis]); });
}

nb::object numpyType(doppio_dtype type) {
  return imports().arrays.attr("numpy_type")(type.code, type.bits);
}

nb::object emptyArray(nb::handle shape, nb::handle dtype) { return imports().empty(shape, dtype); }

size_t denseBytes(doppio_dtype type, std::span<const int64_t> sizes) {
  size_t bytes = type.bits / 8;
  for (int64_t size : sizes)
    if (__builtin_mul_overflow(bytes, size, &bytes))
      bytes = SIZE_MAX;
  return bytes;
}

nb::object copyToArray(const doppio_tensor &tensor) {
  std::span<const int64_t> sizes(tensor.shape, tensor.ndim);
  nb::object array = emptyArray(toTuple(sizes), numpyType(tensor.dtype));
  Borrowed copy;
  std::copy_n(static_cast<const char *>(tensor.data) + tensor.byte_offset,
              denseBytes(tensor.dtype, sizes),
              static_cast<char *>(copy.toFill(array, tensor.dtype).data));
  return array;
}

bool isOnGpu(const doppio_tensor &tensor) {
  return tensor.device.device_type == DOPPIO_DEVICE_CUDA ||
         tensor.device.device_type == kManagedMemory;
}

Slot::Slot(const char *role, const doppio_tensor_info &info)
    : info(info), name(toText(info.name)), label(nb::str("{} {!r}").format(role, name)),
      dtype(numpyType(info.dtype)) {
  std::span<const int64_t> sizes(info.sizes, info.rank);
  if (std::ranges::none_of(sizes, [](int64_t size) { return size < 0; }))
    fixedShape = toTuple(sizes);
}

Borrowed::~Borrowed() { PyBuffer_Release(&buffer); }

/// Asks for no format, which is slow to make, and which NumPy lacks for bf16.
bool Borrowed::viewArray(nb::handle array, doppio_dtype type, int flags) {
  if (PyObject_GetBuffer(array.ptr(), &buffer, flags) != 0) {
    PyErr_Clear();
    return false;
  }
  tensor = doppio_dense_tensor(buffer.buf, type.code, type.bits, buffer.ndim, buffer.shape);
  if (PyBuffer_IsContiguous(&buffer, 'C'))
    return true;

  strides.clear();
  for (int axis = 0; axis < buffer.ndim; ++axis) {
    if (buffer.strides[axis] % buffer.itemsize != 0) {
      PyBuffer_Release(&buffer);
      return false;
    }
    strides.push_back(buffer.strides[axis] / buffer.itemsize);
  }
  tensor.strides = strides.data();
  return true;
}

bool Borrowed::viewIfSuited(nb::handle value, const Slot &slot, int flags) {
  return value.type().is(imports().ndarray) &&
         nb::getattr(value, imports().dtypeName).equal(slot.dtype) &&
         viewArray(value, slot.info.dtype, flags);
}

/// The capsule is not renamed as consumed, so that it frees the tensor itself.
void Borrowed::viewCapsule(nb::object exported, const Slot &slot, int flags) {
  capsule = std::move(exported);
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor")) {
    tensor = *static_cast<doppio_tensor *>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
    return;
  }
  auto *versioned =
      static_cast<VersionedTensor *>(PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned"));
  PyErr_Clear();
  if (!versioned || versioned->major != 1)
    throw io::Error(nb::str(slot.label).c_str(), " gave no tensor of DLPack 0 or 1");
  if ((flags & PyBUF_WRITABLE) && (versioned->flags & (kReadOnly | kCopied)))
    throw io::Error(nb::str(slot.label).c_str(), " is read-only");
  tensor = versioned->tensor;
}

/// An adapter gives a suited NumPy array or a DLPack capsule.
doppio_tensor Borrowed::adapt(const char *adapter, nb::handle value, const Slot &slot, int flags) {
  if (viewIfSuited(value, slot, flags))
    return tensor;
  nb::object adapted = imports().arrays.attr(adapter)(value, slot.dtype, slot.label);
  if (!viewIfSuited(adapted, slot, flags))
    viewCapsule(adapted, slot, flags);
  return tensor;
}

doppio_tensor Borrowed::toRead(nb::handle value, const Slot &slot) {
  return adapt("readable", value, slot, PyBUF_STRIDES);
}

doppio_tensor Borrowed::toWrite(nb::handle value, const Slot &slot) {
  return adapt("writable", value, slot, PyBUF_STRIDED);
}

doppio_tensor Borrowed::toFill(nb::handle array, doppio_dtype type) {
  if (!viewArray(array, type, PyBUF_STRIDED))
    throw std::bad_alloc();
  return tensor;
}

} // namespace doppio::python
