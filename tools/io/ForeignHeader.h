#ifndef DOPPIO_TOOLS_IO_FOREIGNHEADER_H
#define DOPPIO_TOOLS_IO_FOREIGNHEADER_H

#include <string>

namespace doppio::io {

/// Throws an `Error` if `path` is a C header that doppio has not written. The user names only the
/// library, and may not think of a header of their own beside it.
void requireNoForeignHeader(const std::string &path);

} // namespace doppio::io

#endif
