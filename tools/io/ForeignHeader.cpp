#include "tools/io/ForeignHeader.h"

#include "tools/io/Error.h"

#include <filesystem>
#include <fstream>
#include <iterator>

namespace doppio::io {

void requireNoForeignHeader(const std::string &path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
    return;
  std::ifstream file(path, std::ios::binary);
  std::string text(std::istreambuf_iterator<char>(file), {});
  if (text.find_first_of("#;") != std::string::npos &&
      text.find("#define DOPPIO_ABI_VERSION") == std::string::npos)
    throw Error("the header would overwrite '", path,
                "', which doppio has not written; move that, or give the library another name");
}

} // namespace doppio::io
