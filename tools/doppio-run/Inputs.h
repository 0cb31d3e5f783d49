// Matches the arrays of a file to an entry's inputs.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_INPUTS_H
#define DOPPIO_TOOLS_DOPPIO_RUN_INPUTS_H

#include "tools/doppio-run/Model.h"
#include "tools/npz/Array.h"

#include <string>
#include <vector>

namespace doppio::run {

/// One indented line for each input, with its name and type. Each starts with a line break.
std::string listInputs(const Entry &entry);

/// The inputs in the entry's order, each with the element type that it declares. Tells of every
/// conversion on standard error. The library checks the sizes.
std::vector<npz::Array> readInputs(const std::string &path, const Entry &entry);

} // namespace doppio::run

#endif
