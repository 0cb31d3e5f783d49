// NumPy's archives of arrays by name. Failures throw io::Error.

#ifndef DOPPIO_TOOLS_NPZ_NPZ_H
#define DOPPIO_TOOLS_NPZ_NPZ_H

#include "tools/io/MappedFile.h"
#include "tools/npz/Array.h"
#include "tools/npz/ZipReader.h"

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace doppio::npz {

class NpzReader {
public:
  explicit NpzReader(const std::string &path);

  std::vector<std::string> names() const;

  /// Nothing if no array has the name. Arrays that are never read may be of any type.
  std::optional<Array> read(const std::string &name) const;

private:
  io::MappedFile file;
  std::map<std::string, ZipMember> members;
};

struct NamedArray {
  std::string name;
  ArrayView array;
};

/// Writes the whole file or nothing. Of arrays that share a name, the first is kept.
void writeNpz(const std::string &path, std::span<const NamedArray> arrays);

} // namespace doppio::npz

#endif
