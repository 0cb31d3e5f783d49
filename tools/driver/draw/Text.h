// Any bytes, as text that shows and does nothing else. Control characters and invalid UTF-8 are
// spelled `\x1b`, and a text of more than `limit` characters loses its middle.

#ifndef DOPPIO_TOOLS_DRIVER_DRAW_TEXT_H
#define DOPPIO_TOOLS_DRIVER_DRAW_TEXT_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace doppio::driver::draw {

/// For the content of an XML element.
std::string xmlText(llvm::StringRef text, size_t limit);
/// For one of Graphviz's HTML-like labels. It is never empty, which would be a syntax error there.
std::string labelText(llvm::StringRef text, size_t limit);

} // namespace doppio::driver::draw

#endif
