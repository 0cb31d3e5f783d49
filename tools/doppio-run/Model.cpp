#include "tools/doppio-run/Model.h"

#include "tools/doppio-run/npz/Error.h"
#include "tools/doppio-run/npz/MappedFile.h"

#include <algorithm>
#include <cstring>
#include <dlfcn.h>
#include <elf.h>

using namespace doppio::npz;

namespace doppio::run {
namespace {

/// Calls a function of the C interface, whose last parameter takes the error.
template <typename Function, typename... Arguments>
void checked(Function function, Arguments... arguments) {
  doppio_error error;
  if (function(arguments..., &error) != DOPPIO_OK)
    throw Error(error.message);
}

/// dlopen crashes on a library that was copied in part. Its section headers come last.
void checkIsWholeLibrary(const std::string &path) {
  MappedFile file(path);
  std::string_view bytes = file.bytes();
  if (!bytes.starts_with(ELFMAG))
    throw Error("this is not a compiled library; make one with: doppio compile MODEL -o MODEL.so");
  Elf64_Ehdr header{};
  std::memcpy(&header, bytes.data(), std::min(sizeof header, bytes.size()));
  if (header.e_ident[EI_CLASS] == ELFCLASS64 &&
      header.e_shoff + size_t(header.e_shnum) * header.e_shentsize > bytes.size())
    throw Error("the library is cut short");
}

const doppio_model *load(const std::string &path) {
  checkIsWholeLibrary(path);
  // Given a bare name, dlopen would search the system's folders instead.
  std::string explicitPath = path.find('/') == path.npos ? "./" + path : path;
  void *library = dlopen(explicitPath.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library)
    throw Error("cannot load the library: ", dlerror());
  void *getModel = dlsym(library, "doppio_get_model");
  if (!getModel)
    throw Error("doppio did not compile this library: it has no function doppio_get_model");
  return reinterpret_cast<decltype(&doppio_get_model)>(getModel)();
}

Entry describe(const doppio_model *model, const doppio_entry_info &info) {
  Entry entry{info.name};
  for (size_t i = 0; i < info.num_inputs; ++i)
    checked(doppio_describe_input, model, info.name, i, &entry.inputs.emplace_back());
  for (size_t i = 0; i < info.num_results; ++i)
    checked(doppio_describe_result, model, info.name, i, &entry.results.emplace_back());
  return entry;
}

doppio_instance *createInstance(const Model &model, int32_t threads) {
  doppio_instance_options options = doppio_default_instance_options();
  options.num_threads = threads;
  doppio_instance *instance;
  checked(doppio_create_instance, model.handle(), &options, &instance);
  return instance;
}

} // namespace

Model::Model(const std::string &path) : model(load(path)) {
  checked(doppio_describe_model, model, &modelInfo);
}

Entry Model::findEntry(const std::optional<std::string> &name) const {
  std::vector<doppio_entry_info> entries(modelInfo.num_entries);
  for (size_t i = 0; i < entries.size(); ++i)
    checked(doppio_describe_entry, model, i, &entries[i]);

  for (const std::string &wanted : {name.value_or("train"), name.value_or("run")})
    for (const doppio_entry_info &entry : entries)
      if (entry.name == wanted)
        return describe(model, entry);

  std::string known;
  for (const doppio_entry_info &entry : entries)
    known.append(known.empty() ? "'" : ", '").append(entry.name).append("'");
  throw Error("the library has no entry '", name.value_or("run"), "'; it has ", known);
}

Caller::Caller(const Model &model, Entry entry, std::vector<Array> arrays, int32_t threads)
    : entry(std::move(entry)), inputs(std::move(arrays)),
      instance(createInstance(model, threads), doppio_destroy_instance) {
  for (Array &input : inputs) {
    const auto &[element, sizes] = input.type();
    // DLPack's shape is not const, but the library only reads it.
    tensors.push_back(doppio_dense_tensor(input.data(), element.code, element.bits, sizes.size(),
                                          const_cast<int64_t *>(sizes.data())));
  }
}

void Caller::call() {
  checked(doppio_run, instance.get(), entry.name.c_str(), tensors.data(), tensors.size(), nullptr,
          0);
}

std::vector<NamedArray> Caller::results() const {
  std::vector<NamedArray> arrays;
  for (size_t i = 0; i < entry.results.size(); ++i) {
    doppio_tensor tensor;
    checked(doppio_get_result, instance.get(), i, &tensor);
    ArrayType type{{tensor.dtype.code, tensor.dtype.bits},
                   {tensor.shape, tensor.shape + tensor.ndim}};
    std::string_view bytes(static_cast<char *>(tensor.data) + tensor.byte_offset, type.bytes());
    arrays.push_back({entry.results[i].name, {type, bytes}});
  }
  return arrays;
}

} // namespace doppio::run
