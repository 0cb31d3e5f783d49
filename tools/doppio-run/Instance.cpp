#include "tools/doppio-run/Instance.h"

using namespace doppio::io;
using namespace doppio::npz;

namespace doppio::run {

std::vector<doppio_tensor> asTensors(std::span<Array> arrays) {
  std::vector<doppio_tensor> tensors;
  for (Array &array : arrays) {
    const auto &[element, sizes] = array.type();
    // DLPack's shape is not const, but the library only reads it.
    tensors.push_back(doppio_dense_tensor(array.data(), element.code, element.bits, sizes.size(),
                                          const_cast<int64_t *>(sizes.data())));
  }
  return tensors;
}

Instance::Instance(const Model &model, Entry entry, int32_t threads, int32_t device,
                   const Ranks &ranks, doppio_observer observer, void *observerContext)
    : entry(std::move(entry)), ranks(ranks), handle(nullptr, doppio_destroy_instance) {
  doppio_instance_options options = doppio_default_instance_options();
  options.num_threads = threads;
  options.device_id = device;
  options.all_reduce = allReduce;
  options.all_reduce_context = this;
  if (model.canCancel()) {
    options.should_cancel = [](void *self) -> int32_t {
      return static_cast<Instance *>(self)->shouldCancel();
    };
    options.should_cancel_context = this;
  }
  doppio_instance_options observed = options;
  observed.observer = observer;
  // An older library refuses any field that it does not know, unless that is zero.
  observed.observer_context = observer ? observerContext : nullptr;
  if (observer && model.info().device_type == DOPPIO_DEVICE_CUDA)
    throw Error("this library runs on a GPU, whose kernels doppio-run cannot time; use: nsys "
                "profile --stats=true doppio-run ... --bench");

  doppio_instance *created;
  doppio_error error;
  doppio_status status = doppio_create_instance(model.handle(), &observed, &created, &error);
  // The same status can mean that the machine does not suit the library.
  if (status == DOPPIO_UNSUPPORTED && observer) {
    checked(doppio_create_instance, model.handle(), &options, &created);
    doppio_destroy_instance(created);
    throw Error("the library is too old to be profiled; compile the model again");
  }
  if (status != DOPPIO_OK)
    throw Error(error.message);
  handle.reset(created);
}

doppio_status Instance::allReduce(void *instance, const doppio_tensor *tensor,
                                  doppio_error *error) {
  auto &self = *static_cast<Instance *>(instance);
  self.allReduced = true;
  return self.ranks.sum(*tensor, *error);
}

bool Instance::call(std::span<const doppio_tensor> inputs) {
  doppio_error error;
  doppio_status status = doppio_run(handle.get(), entry.name.c_str(), inputs.data(), inputs.size(),
                                    nullptr, 0, &error);
  if (status != DOPPIO_OK && status != DOPPIO_CANCELLED)
    throw Error(error.message);
  return status == DOPPIO_OK;
}

ArrayView Instance::result(size_t index) const {
  doppio_tensor tensor;
  checked(doppio_get_result, handle.get(), index, &tensor);
  ArrayType type{{tensor.dtype.code, tensor.dtype.bits},
                 {tensor.shape, tensor.shape + tensor.ndim}};
  return {type, {static_cast<char *>(tensor.data) + tensor.byte_offset, type.bytes()}};
}

std::vector<NamedArray> Instance::results() const {
  std::vector<NamedArray> arrays;
  arrays.reserve(entry.results.size());
  for (size_t i = 0; i < entry.results.size(); ++i)
    arrays.push_back({entry.results[i].name, result(i)});
  return arrays;
}

size_t Instance::workingBytes() const {
  size_t bytes;
  checked(doppio_get_working_bytes, handle.get(), &bytes);
  return bytes;
}

int64_t Instance::readInteger(const char *name) const {
  int64_t value;
  doppio_tensor tensor = doppio_dense_tensor(&value, DOPPIO_INT, 64, 0, nullptr);
  checked(doppio_read_state, handle.get(), name, &tensor);
  return value;
}

void Instance::write(const char *name, int64_t value) {
  doppio_tensor tensor = doppio_dense_tensor(&value, DOPPIO_INT, 64, 0, nullptr);
  checked(doppio_write_state, handle.get(), name, &tensor);
}

void Instance::write(const char *name, float value) {
  doppio_tensor tensor = doppio_dense_tensor(&value, DOPPIO_FLOAT, 32, 0, nullptr);
  checked(doppio_write_state, handle.get(), name, &tensor);
}

Array Instance::read(const doppio_tensor_info &state) const {
  std::vector<int64_t> sizes(state.rank);
  checked(doppio_get_state_sizes, handle.get(), state.name, state.rank, sizes.data());
  Array array({{state.dtype.code, state.dtype.bits}, sizes});
  checked(doppio_read_state, handle.get(), state.name, asTensors({&array, 1}).data());
  return array;
}

void Instance::write(const char *name, Array &array) {
  checked(doppio_write_state, handle.get(), name, asTensors({&array, 1}).data());
}

void Instance::save(const std::string &path) const {
  aboutFile(path, [&] { checked(doppio_save_checkpoint, handle.get(), path.c_str()); });
}

void Instance::load(const std::string &path) {
  aboutFile(path, [&] { checked(doppio_load_checkpoint, handle.get(), path.c_str()); });
}

} // namespace doppio::run
