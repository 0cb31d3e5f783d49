#include "tools/python/native/Instance.h"

#include "tools/python/native/CustomOperators.h"
#include "tools/python/native/Gpu.h"

#include <algorithm>
#include <csignal>
#include <sys/syscall.h>

using doppio::io::Error;
using doppio::run::checked;

namespace doppio::python {

int Callbacks::traverse(visitproc visit, void *arg) const {
  Py_VISIT(allReduce.ptr());
  Py_VISIT(customOperator.ptr());
  return 0;
}

/// The function gets a copy, which it or a traceback may keep after the library is gone.
static doppio_status allReduce(void *context, const doppio_tensor *tensor, doppio_error *) {
  auto &callbacks = *static_cast<Callbacks *>(context);
  return callbacks.guard(DOPPIO_IO_FAILED, [&] {
    nb::object array = copyToArray(*tensor);
    Borrowed sums;
    const void *data = sums.toFill(array, tensor->dtype).data;
    callbacks.allReduce(array);
    std::memcpy(static_cast<char *>(tensor->data) + tensor->byte_offset, data,
                denseBytes(tensor->dtype, {tensor->shape, 1}));
  });
}

/// Raises the KeyboardInterrupt that would follow the call anyway. A program's own handlers still
/// wait for the call's end, since they may use the model, as to save it.
static int32_t raiseKeyboardInterrupt(void *context) {
  // Only the main thread has signals, so the others need not wait for the GIL.
  if (syscall(SYS_gettid) != getpid())
    return 0;
  return static_cast<Callbacks *>(context)->guard(DOPPIO_CANCELLED, [] {
    // The functions of `signal` are Python's, and any Python code would run the handlers.
    nb::module_ signals = nb::module_::import_("_signal");
    if (signals.attr("getsignal")(SIGINT).is(signals.attr("default_int_handler")) &&
        PyOS_InterruptOccurred()) {
      PyErr_SetNone(PyExc_KeyboardInterrupt);
      throw nb::python_error();
    }
  });
}

/// The sole use of the instance, for as long as this lives.
class Instance::Turn {
public:
  explicit Turn(Instance &instance) : instance(instance) {
    if (instance.holder == std::this_thread::get_id())
      throw Error("the model is used from inside its own call; use another, from instance()");
    auto wait = [&] { return instance.mutex.try_lock_for(std::chrono::milliseconds(50)); };
    if (!instance.mutex.try_lock())
      while (!withoutGil(wait))
        if (PyErr_CheckSignals() != 0)
          throw nb::python_error();
    instance.holder = std::this_thread::get_id();
  }

  ~Turn() {
    instance.holder = {};
    instance.mutex.unlock();
  }

private:
  Instance &instance;
};

Instance::Instance(std::shared_ptr<Library> loaded, int32_t threads, int32_t device,
                   Callbacks functions)
    : callbacks(std::move(functions)), library(std::move(loaded)),
      handle(nullptr, doppio_destroy_instance), device(device),
      stateChangesSizes(
          std::ranges::any_of(library->state, [](const Slot &slot) { return !slot.fixedShape; })),
      plans(library->entries.size()) {
  doppio_instance_options options = doppio_default_instance_options();
  options.num_threads = threads;
  options.device_id = device;
  if (!callbacks.allReduce.is_none()) {
    options.all_reduce = allReduce;
    options.all_reduce_context = &callbacks;
  }
  // A library that predates the hook refuses it, and has no use for it.
  if (!callbacks.customOperator.is_none()) {
    options.custom_operator = computeOperator;
    options.custom_operator_context = &callbacks;
  }
  if (library->canCancel()) {
    options.should_cancel = raiseKeyboardInterrupt;
    options.should_cancel_context = &callbacks;
  }
  doppio_instance *created;
  callWithoutGil(doppio_create_instance, library->handle(), &options, &created);
  handle.reset(created);
}

template <typename Function, typename... Arguments>
void Instance::callWithoutGil(Function function, Arguments... arguments) {
  doppio_error error;
  doppio_status status = withoutGil([&] { return function(arguments..., &error); });
  if (callbacks.failure)
    std::rethrow_exception(std::exchange(callbacks.failure, nullptr));
  if (status == DOPPIO_CANCELLED)
    throw Cancelled(error.message);
  if (status != DOPPIO_OK)
    throw Error(error.message);
}

const Instance::Plan &Instance::plan(size_t entryIndex, std::span<const doppio_tensor> inputs) {
  Plan &last = plans[entryIndex];
  auto hasSizes = [](const doppio_tensor &input, const Sizes &sizes) {
    return std::ranges::equal(std::span(input.shape, input.ndim), sizes);
  };
  if (!stateChangesSizes && !last.sizes.empty() &&
      std::ranges::equal(inputs, last.inputSizes, hasSizes))
    return last;

  Plan next;
  for (const doppio_tensor &input : inputs)
    next.inputSizes.emplace_back(input.shape, input.shape + input.ndim);
  const Entry &entry = library->entries[entryIndex];
  for (const Slot &result : entry.results) {
    size_t index = next.sizes.size();
    Sizes &sizes = next.sizes.emplace_back(result.info.sizes, result.info.sizes + result.info.rank);
    nb::object &shape = next.shapes.emplace_back(result.fixedShape);
    if (shape)
      continue;
    checked(doppio_get_result_sizes, handle.get(), entry.name.c_str(), inputs.data(), inputs.size(),
            index, result.info.rank, sizes.data());
    if (std::ranges::min(sizes) >= 0)
      shape = toTuple(sizes);
  }
  return last = std::move(next);
}

nb::object Instance::copyResult(size_t index) {
  doppio_tensor tensor;
  checked(doppio_get_result, handle.get(), index, &tensor);
  return isOnGpu(tensor) ? copyOnGpu(tensor) : copyToArray(tensor);
}

static void checkCount(const Entry &entry, const char *what, const std::vector<Slot> &slots,
                       size_t given) {
  if (given == slots.size())
    return;
  std::string names;
  for (const Slot &slot : slots)
    names.append(names.empty() ? ": '" : ", '").append(slot.info.name).append("'");
  throw Error("entry '", entry.name, "' has ", slots.size(), " ", what,
              slots.size() == 1 ? "" : "s", ", not ", given, names);
}

nb::tuple Instance::run(size_t entryIndex, const nb::tuple &inputs, nb::handle out) {
  const Entry &entry = library->entries.at(entryIndex);
  size_t numInputs = entry.inputs.size(), numResults = entry.results.size();
  checkCount(entry, "input", entry.inputs, inputs.size());
  if (!out.is_none())
    checkCount(entry, "result", entry.results, nb::len(out));

  // The first two have the inputs, and then the results.
  std::vector<Borrowed> borrowed(numInputs + numResults);
  std::vector<doppio_tensor> tensors(numInputs + numResults);
  std::vector<nb::object> results(numResults);
  for (size_t i = 0; i < numInputs; ++i)
    tensors[i] = borrowed[i].toRead(inputs[i], entry.inputs[i]);
  std::span<doppio_tensor> given(tensors.data(), numInputs);
  for (size_t i = 0; i < numResults && !out.is_none(); ++i)
    if (nb::object buffer = out[i]; !buffer.is_none()) {
      tensors[numInputs + i] = borrowed[numInputs + i].toWrite(buffer, entry.results[i]);
      results[i] = buffer;
    }

  Turn turn(*this);
  const Plan &planned = plan(entryIndex, given);
  bool onGpu =
      library->info().device_type == DOPPIO_DEVICE_CUDA && std::ranges::any_of(given, isOnGpu);
  for (size_t i = 0; i < numResults; ++i) {
    if (results[i] || !planned.shapes[i])
      continue;
    doppio_dtype type = entry.results[i].info.dtype;
    doppio_tensor &tensor = tensors[numInputs + i];
    if (onGpu) {
      const Sizes &sizes = planned.sizes[i];
      GpuArray array = emptyOnGpu(device, type, sizes);
      results[i] = array.object;
      tensor = doppio_dense_tensor(array.data, type.code, type.bits, sizes.size(),
                                   const_cast<int64_t *>(sizes.data()));
      tensor.device = {DOPPIO_DEVICE_CUDA, device};
    } else {
      results[i] = emptyArray(planned.shapes[i], entry.results[i].dtype);
      tensor = borrowed[numInputs + i].toFill(results[i], type);
    }
  }

  callWithoutGil(doppio_run, handle.get(), entry.name.c_str(), given.data(), numInputs,
                 tensors.data() + numInputs, numResults);

  return makeTuple(numResults, [&](size_t i) { return results[i] ? results[i] : copyResult(i); });
}

nb::tuple Instance::arrange(size_t entryIndex, nb::handle arrays) const {
  const Entry &entry = library->entries.at(entryIndex);
  return makeTuple(entry.inputs.size(), [&](size_t i) {
    const Slot &input = entry.inputs[i];
    if (PyObject *array = PyObject_GetItem(arrays.ptr(), input.name.ptr()))
      return nb::steal(array);
    if (!PyErr_ExceptionMatches(PyExc_KeyError))
      throw nb::python_error();
    PyErr_Clear();
    throw Error("entry '", entry.name, "' needs the input '", input.info.name, "'");
  });
}

nb::dict Instance::runByName(size_t entryIndex, nb::handle arrays, nb::handle out) {
  nb::tuple results = run(entryIndex, arrange(entryIndex, arrays), out);
  nb::dict named;
  for (size_t i = 0; i < results.size(); ++i)
    named[library->entries[entryIndex].results[i].name] = results[i];
  return named;
}

bool Instance::cancel() {
  doppio_error error;
  doppio_status status = doppio_cancel(handle.get(), &error);
  if (status != DOPPIO_OK && status != DOPPIO_NOT_FOUND)
    throw Error(error.message);
  return status == DOPPIO_OK;
}

nb::object Instance::readState(size_t index) {
  const Slot &slot = library->state.at(index);
  Turn turn(*this);
  Sizes sizes(slot.info.rank);
  checked(doppio_get_state_sizes, handle.get(), slot.info.name, slot.info.rank, sizes.data());
  nb::object array = emptyArray(toTuple(sizes), slot.dtype);
  Borrowed borrowed;
  doppio_tensor tensor = borrowed.toFill(array, slot.info.dtype);
  callWithoutGil(doppio_read_state, handle.get(), slot.info.name, &tensor);
  return array;
}

void Instance::writeState(size_t index, nb::handle value) {
  const Slot &slot = library->state.at(index);
  Borrowed borrowed;
  doppio_tensor tensor = borrowed.toRead(value, slot);
  Turn turn(*this);
  callWithoutGil(doppio_write_state, handle.get(), slot.info.name, &tensor);
}

void Instance::resetCarried() {
  Turn turn(*this);
  callWithoutGil(doppio_reset_carried, handle.get());
}

void Instance::saveCheckpoint(const char *path) {
  Turn turn(*this);
  callWithoutGil(doppio_save_checkpoint, handle.get(), path);
}

void Instance::loadCheckpoint(const char *path) {
  Turn turn(*this);
  callWithoutGil(doppio_load_checkpoint, handle.get(), path);
}

} // namespace doppio::python
