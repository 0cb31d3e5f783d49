#ifndef DOPPIO_CODEGEN_LIBRARY_LINKAGE_H
#define DOPPIO_CODEGEN_LIBRARY_LINKAGE_H

#include <cstdint>

namespace doppio::codegen {

enum class Linkage : uint8_t { Shared, Static };

} // namespace doppio::codegen

#endif
