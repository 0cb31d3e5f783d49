#include "tools/doppio-run/Model.h"

#include "tools/doppio-run/Suggestion.h"
#include "tools/io/MappedFile.h"

#include <algorithm>
#include <ar.h>
#include <cstring>
#include <dlfcn.h>
#include <elf.h>

using namespace doppio::io;

namespace doppio::run {
namespace {

/// dlopen crashes on a library that was copied in part. Its section headers come last.
void checkIsWholeLibrary(const std::string &path) {
  MappedFile file(path);
  std::string_view bytes = file.bytes();
  if (bytes.starts_with(ARMAG))
    throw Error("a static library cannot be loaded; compile a shared one, with -o MODEL.so");
  if (!bytes.starts_with(ELFMAG))
    throw Error("this is not a compiled library; make one with: doppio compile MODEL -o MODEL.so");
  Elf64_Ehdr header{};
  std::memcpy(&header, bytes.data(), std::min(sizeof header, bytes.size()));
  if (header.e_ident[EI_CLASS] == ELFCLASS64 &&
      header.e_shoff + size_t(header.e_shnum) * header.e_shentsize > bytes.size())
    throw Error("the library is cut short");
}

void *load(const std::string &path) {
  checkIsWholeLibrary(path);
  // Given a bare name, dlopen would search the system's folders instead.
  std::string explicitPath = path.find('/') == path.npos ? "./" + path : path;
  void *library = dlopen(explicitPath.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library)
    throw Error("cannot load the library: ", dlerror());
  return library;
}

const doppio_model *findModel(void *library) {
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

} // namespace

Model::Model(const std::string &path) : library(load(path)), model(findModel(library)) {
  checked(doppio_describe_model, model, &modelInfo);
}

void Model::unload() { dlclose(library); }

std::vector<Entry> Model::entries() const {
  std::vector<Entry> entries;
  for (size_t i = 0; i < modelInfo.num_entries; ++i) {
    doppio_entry_info info;
    checked(doppio_describe_entry, model, i, &info);
    entries.push_back(describe(model, info));
  }
  return entries;
}

Entry Model::findEntry(const std::optional<std::string> &name) const {
  std::vector<Entry> all = entries();
  for (const std::string &wanted : {name.value_or("train"), name.value_or("run")})
    for (const Entry &entry : all)
      if (entry.name == wanted)
        return entry;

  std::string known;
  std::vector<std::string> names;
  for (const Entry &entry : all) {
    known.append(known.empty() ? "'" : ", '").append(entry.name).append("'");
    names.push_back(entry.name);
  }
  throw Error("the library has no entry '", name.value_or("run"), "'; it has ", known,
              didYouMean(name.value_or("run"), names));
}

std::vector<doppio_tensor_info> Model::state() const {
  std::vector<doppio_tensor_info> tensors(modelInfo.num_state);
  for (size_t i = 0; i < tensors.size(); ++i)
    checked(doppio_describe_state, model, i, &tensors[i]);
  return tensors;
}

bool Model::hasState(std::string_view name) const {
  return std::ranges::any_of(state(),
                             [&](const doppio_tensor_info &tensor) { return tensor.name == name; });
}

} // namespace doppio::run
