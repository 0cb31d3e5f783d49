// A failure that the user can understand and mend.

#ifndef DOPPIO_TOOLS_IO_ERROR_H
#define DOPPIO_TOOLS_IO_ERROR_H

#include <sstream>
#include <stdexcept>
#include <string>

namespace doppio::io {

class Error : public std::runtime_error {
public:
  /// The message is the parts, printed one after another.
  template <typename... Parts>
  explicit Error(const Parts &...parts) : std::runtime_error(join(parts...)) {}

  /// The file that the message is about, or empty.
  std::string file;

private:
  template <typename... Parts>
  static std::string join(const Parts &...parts) {
    std::ostringstream text;
    (text << ... << parts);
    return text.str();
  }
};

/// Calls `action`, and lays its errors to `file` unless they already name one.
template <typename Action>
auto aboutFile(const std::string &file, Action action) {
  try {
    return action();
  } catch (Error &error) {
    if (error.file.empty())
      error.file = file;
    throw;
  }
}

} // namespace doppio::io

#endif
