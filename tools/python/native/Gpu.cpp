#include "tools/python/native/Gpu.h"

#include "tools/io/Error.h"

#include <nanobind/ndarray.h>

#include <dlfcn.h>

namespace doppio::python {
namespace {

/// Calls a function of NVIDIA's driver, and returns its CUresult. The driver is opened at run time,
/// and declared here, so that the extension builds and loads without CUDA.
template <typename... Arguments>
int callDriver(const char *name, Arguments... arguments) {
  constexpr int kSymbolNotFound = 500;
  static void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  void *function = driver ? dlsym(driver, name) : nullptr;
  return function ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)
                  : kSymbolNotFound;
}

template <typename... Arguments>
void checkDriver(const char *name, Arguments... arguments) {
  if (int result = callDriver(name, arguments...)) {
    const char *cause = "an error";
    callDriver("cuGetErrorName", result, &cause);
    throw io::Error("cannot keep a result on the GPU: ", name, " gave ", cause ? cause : "?");
  }
}

/// A result keeps its context, since it can outlive every instance.
struct PrimaryContext {
  explicit PrimaryContext(int32_t number) {
    checkDriver("cuDeviceGet", &device, number);
    checkDriver("cuDevicePrimaryCtxRetain", &handle, device);
  }
  PrimaryContext(const PrimaryContext &) = delete;
  ~PrimaryContext() { callDriver("cuDevicePrimaryCtxRelease_v2", device); }

  int device = 0;
  void *handle = nullptr;
};

struct CurrentContext {
  explicit CurrentContext(const PrimaryContext &context)
      : pushed(!callDriver("cuCtxPushCurrent_v2", context.handle)) {}
  ~CurrentContext() {
    void *context;
    if (pushed)
      callDriver("cuCtxPopCurrent_v2", &context);
  }
  bool pushed;
};

struct Memory {
  Memory(int32_t device, size_t bytes) : context(device) {
    CurrentContext current(context);
    checkDriver("cuMemAlloc_v2", &data, std::max<size_t>(bytes, 1));
  }
  ~Memory() {
    CurrentContext current(context);
    callDriver("cuMemFree_v2", data);
  }
  PrimaryContext context;
  void *data = nullptr;
};

} // namespace

GpuArray emptyOnGpu(int32_t device, doppio_dtype type, std::span<const int64_t> sizes) {
  auto *memory = new Memory(device, denseBytes(type, sizes));
  nb::capsule owner(memory, [](void *memory) noexcept { delete static_cast<Memory *>(memory); });
  std::vector<size_t> shape(sizes.begin(), sizes.end());
  nb::ndarray<nb::array_api> array(memory->data, shape.size(), shape.data(), owner, nullptr,
                                   {type.code, type.bits, 1}, DOPPIO_DEVICE_CUDA, device);
  return {array.cast(), memory->data};
}

nb::object copyOnGpu(const doppio_tensor &tensor) {
  std::span<const int64_t> sizes(tensor.shape, tensor.ndim);
  GpuArray copy = emptyOnGpu(tensor.device.device_id, tensor.dtype, sizes);
  if (size_t bytes = denseBytes(tensor.dtype, sizes)) {
    PrimaryContext context(tensor.device.device_id);
    CurrentContext current(context);
    void *defaultStream = nullptr;
    checkDriver("cuMemcpyDtoDAsync_v2", copy.data,
                static_cast<char *>(tensor.data) + tensor.byte_offset, bytes, defaultStream);
    checkDriver("cuStreamSynchronize", defaultStream);
  }
  return copy.object;
}

} // namespace doppio::python
