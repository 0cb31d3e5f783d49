// NumPy's format for one array. NumPy has no bf16; as with ml_dtypes, it is the raw type V2.

#ifndef DOPPIO_TOOLS_NPZ_NPY_H
#define DOPPIO_TOOLS_NPZ_NPY_H

#include "tools/npz/Array.h"

#include <string>
#include <string_view>

namespace doppio::npz {

constexpr std::string_view npyMagic = "\x93NUMPY";

/// Takes either byte order, and Fortran's order of axes.
Array readNpy(std::string_view file);

/// What precedes the elements.
std::string npyHeader(const ArrayType &type);

} // namespace doppio::npz

#endif
