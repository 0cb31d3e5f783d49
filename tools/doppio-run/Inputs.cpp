#include "tools/doppio-run/Inputs.h"

#include "tools/doppio-run/Elements.h"
#include "tools/doppio-run/Suggestion.h"
#include "tools/io/Error.h"
#include "tools/npz/Npz.h"

#include <algorithm>
#include <iostream>
#include <sstream>

using namespace doppio::io;
using namespace doppio::npz;

namespace doppio::run {
namespace {

ElementType elementType(const doppio_tensor_info &input) {
  return {input.dtype.code, input.dtype.bits};
}

std::string listArrays(const NpzReader &file) {
  constexpr size_t mostShown = 20;
  std::vector<std::string> names = file.names();
  std::ostringstream text;
  for (size_t i = 0; i < names.size() && i < mostShown; ++i)
    text << (i ? ", '" : "'") << names[i] << "'";
  if (names.size() > mostShown)
    text << " and " << names.size() - mostShown << " more";
  return names.empty() ? "none" : text.str();
}

/// The array that was meant for `input` is one that no input takes.
std::string suggestArray(const NpzReader &file, const Entry &entry,
                         const doppio_tensor_info &input) {
  std::vector<std::string> spare = file.names();
  for (const doppio_tensor_info &other : entry.inputs)
    std::erase(spare, other.name);
  if (std::ranges::count(spare, "arr_0"))
    return "; numpy.savez names arrays by their keywords, as in savez(path, **{name: array})";
  std::optional<std::string> closest = closestName(input.name, spare);
  return closest ? "; is '" + *closest + "' meant to be '" + input.name + "'?" : "";
}

Array convert(const std::string &path, const Array &array, const doppio_tensor_info &input) {
  ElementType from = array.type().element, to = elementType(input);
  try {
    Array converted = convertElements(array.view(), to);
    std::clog << path << ": note: converted '" << input.name << "' from " << from << " to " << to
              << '\n';
    return converted;
  } catch (const Error &error) {
    throw Error("array '", input.name, "' is ", from, ", but the input is ", to, ", and ",
                error.what());
  }
}

} // namespace

std::string listInputs(const Entry &entry) {
  std::ostringstream text;
  for (const doppio_tensor_info &input : entry.inputs) {
    text << "\n  input '" << input.name << "'  " << elementType(input) << '[';
    for (int32_t axis = 0; axis < input.rank; ++axis)
      text << (axis ? "," : "")
           << (input.sizes[axis] < 0 ? input.size_names[axis] : std::to_string(input.sizes[axis]));
    text << ']';
  }
  return text.str();
}

std::vector<Array> readInputs(const std::string &path, const Entry &entry) {
  NpzReader file(path);
  std::vector<Array> arrays;
  for (const doppio_tensor_info &input : entry.inputs) {
    std::optional<Array> array = file.read(input.name);
    if (!array)
      throw Error("there is no array for input '", input.name, "' of entry '", entry.name,
                  "'; the file has ", listArrays(file), suggestArray(file, entry, input),
                  listInputs(entry));
    bool fits = array->type().element == elementType(input);
    arrays.push_back(fits ? std::move(*array) : convert(path, *array, input));
  }
  return arrays;
}

} // namespace doppio::run
