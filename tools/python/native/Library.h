// A compiled library, which stays loaded while this object lives. Failures throw Error.

#ifndef DOPPIO_TOOLS_PYTHON_NATIVE_LIBRARY_H
#define DOPPIO_TOOLS_PYTHON_NATIVE_LIBRARY_H

#include "tools/doppio-run/Model.h"
#include "tools/io/MappedFile.h"
#include "tools/python/native/Arrays.h"

#include <memory>

namespace doppio::python {

struct Entry {
  std::string name;
  std::vector<Slot> inputs, results;
};

class Library {
public:
  /// The path is absolute.
  explicit Library(const std::string &path);

  const doppio_model *handle() const { return model->handle(); }
  const doppio_model_info &info() const { return model->info(); }

  bool canCancel() const { return model->canCancel(); }

  /// The file as it was loaded, though it may since have been replaced or removed.
  std::string_view bytes() const { return file.bytes(); }

  std::vector<Entry> entries;
  std::vector<Slot> state;

private:
  struct Unload {
    void operator()(run::Model *model) const;
  };

  io::MappedFile file;
  std::unique_ptr<run::Model, Unload> model;
};

} // namespace doppio::python

#endif
