// Names in a model are bytes, but zip, JSON and terminals must know whether they are UTF-8.

#ifndef DOPPIO_TOOLS_IO_UTF8_H
#define DOPPIO_TOOLS_IO_UTF8_H

#include <string>
#include <string_view>

namespace doppio::io {

/// The bytes of the character that starts `text`, which is not empty; 0 if it is not valid UTF-8.
size_t firstCharacterLength(std::string_view text);

bool isUtf8(std::string_view text);

/// `text`, with `\xNN` for each byte that is not UTF-8, or belongs to a character that steers a
/// terminal or cannot stand in XML.
std::string printable(std::string_view text);

} // namespace doppio::io

#endif
