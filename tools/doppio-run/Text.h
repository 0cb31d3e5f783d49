// A model's names are bytes, which must stay text wherever they are written.

#ifndef DOPPIO_TOOLS_DOPPIO_RUN_TEXT_H
#define DOPPIO_TOOLS_DOPPIO_RUN_TEXT_H

#include <string>
#include <string_view>

namespace doppio::run {

/// In quotes. JSON is Unicode, so each byte that is not UTF-8 becomes the replacement character.
std::string jsonString(std::string_view text);

} // namespace doppio::run

#endif
