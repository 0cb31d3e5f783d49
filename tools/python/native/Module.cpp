// The module doppio._native, whose interface is in _native.pyi.

#include "Version.h"
#include "tools/io/AtomicFile.h"
#include "tools/io/ForeignHeader.h"
#include "tools/python/native/Instance.h"

#include <nanobind/stl/shared_ptr.h>

using namespace doppio;
using namespace doppio::python;
using namespace nanobind::literals;

static nb::list describe(const std::vector<Slot> &slots) {
  nb::list tensors;
  for (const Slot &slot : slots) {
    nb::list shape;
    for (int32_t axis = 0; axis < slot.info.rank; ++axis)
      shape.append(slot.info.sizes[axis] < 0 ? nb::object(toText(slot.info.size_names[axis]))
                                             : nb::int_(slot.info.sizes[axis]));
    tensors.append(nb::make_tuple(slot.name, slot.dtype, nb::tuple(shape)));
  }
  return tensors;
}

/// `header` is None if there is none.
static void save(const Library &library, const nb::bytes &path, const nb::bytes &headerPath,
                 nb::handle header) {
  try {
    io::AtomicFile file(path.c_str(), /*isExecutable=*/true);
    file.write(library.bytes());
    if (header.is_none())
      return file.commit();
    io::requireNoForeignHeader(headerPath.c_str());
    io::AtomicFile companion(headerPath.c_str());
    auto text = nb::cast<nb::bytes>(header);
    companion.write({text.c_str(), text.size()});
    file.commit(std::array{&companion});
  } catch (const io::WriteError &error) {
    errno = error.cause;
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, error.file.c_str());
    nb::raise_python_error();
  }
}

static void bindLibrary(nb::module_ &module) {
  nb::class_<Library>(module, "Library")
      .def("__init__",
           [](Library *self, const nb::bytes &path) { new (self) Library(path.c_str()); })
      .def("name", [](const Library &self) { return toText(self.info().name); })
      .def("entries",
           [](const Library &self) {
             nb::list entries;
             for (const Entry &entry : self.entries)
               entries.append(nb::make_tuple(toText(entry.name.c_str()), describe(entry.inputs),
                                             describe(entry.results)));
             return entries;
           })
      .def("state", [](const Library &self) { return describe(self.state); })
      .def("save", &save, nb::arg(), nb::arg(), nb::arg().none());
}

static int traverseInstance(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(self));
  return nb::inst_ready(self) ? nb::inst_ptr<Instance>(self)->callbacks.traverse(visit, arg) : 0;
}

static void bindInstance(nb::module_ &module) {
  // The callbacks never change, so a cycle through them has another member that can be cleared.
  static PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void *>(traverseInstance)}, {}};
  nb::class_<Instance>(module, "Instance", nb::type_slots(slots))
      .def(
          "__init__",
          [](Instance *self, std::shared_ptr<Library> library, int32_t threads, int32_t device,
             nb::object allReduce, nb::object customOperator) {
            new (self) Instance(
                std::move(library), threads, device,
                {.allReduce = std::move(allReduce), .customOperator = std::move(customOperator)});
          },
          "library"_a, "threads"_a, "device"_a, "all_reduce"_a.none(),
          "custom_operator"_a.none() = nb::none())
      .def("run", &Instance::run, "entry"_a, "inputs"_a, "out"_a.none())
      .def("arrange", &Instance::arrange)
      .def("run_by_name", &Instance::runByName, "entry"_a, "arrays"_a, "out"_a.none())
      .def("cancel", &Instance::cancel)
      .def("read_state", &Instance::readState)
      .def("write_state", &Instance::writeState, "index"_a, "value"_a.none())
      .def("reset_carried", &Instance::resetCarried)
      .def("save_checkpoint",
           [](Instance &self, const nb::bytes &path) { self.saveCheckpoint(path.c_str()); })
      .def("load_checkpoint",
           [](Instance &self, const nb::bytes &path) { self.loadCheckpoint(path.c_str()); });
}

NB_MODULE(_native, module) {
  // A daemon thread or a global can hold a model until the process ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator([](const std::exception_ptr &thrown, void *) {
    try {
      std::rethrow_exception(thrown);
    } catch (const io::Error &error) {
      const char *name = dynamic_cast<const Cancelled *>(&error) ? "CancelledError" : "RunError";
      nb::object type = nb::module_::import_("doppio._errors").attr(name);
      nb::object message = nb::bytes(error.what()).attr("decode")("utf-8", "backslashreplace");
      PyErr_SetObject(type.ptr(), message.ptr());
    }
  });
  module.attr("version") = kVersion;
  bindLibrary(module);
  bindInstance(module);
}
