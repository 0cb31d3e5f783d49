#include "tools/npz/Npz.h"

#include "tools/io/Error.h"
#include "tools/npz/Npy.h"
#include "tools/npz/ZipWriter.h"

#include <set>

namespace doppio::npz {

constexpr std::string_view suffix = ".npy";

static std::string memberName(std::string name) { return name += suffix; }

NpzReader::NpzReader(const std::string &path) : file(path) {
  if (file.bytes().starts_with(npyMagic))
    throw io::Error(
        "an .npy file has no names; write an .npz file with numpy.savez(path, name=array)");
  members = readZipDirectory(file.bytes());
  if (!members.empty() && names().empty())
    throw io::Error("this zip archive holds no NumPy arrays, but '", members.begin()->first,
                    "'; write an .npz file with numpy.savez(path, name=array)");
}

std::vector<std::string> NpzReader::names() const {
  std::vector<std::string> names;
  for (const auto &[name, member] : members)
    if (name.ends_with(suffix))
      names.push_back(name.substr(0, name.size() - suffix.size()));
  return names;
}

std::optional<Array> NpzReader::read(const std::string &name) const {
  auto found = members.find(memberName(name));
  if (found == members.end())
    return std::nullopt;
  try {
    std::string buffer;
    return readNpy(readZipMember(file.bytes(), found->second, buffer));
  } catch (const io::Error &error) {
    throw io::Error("array '", name, "': ", error.what());
  }
}

void writeNpz(const std::string &path, std::span<const NamedArray> arrays) {
  ZipWriter zip(path);
  std::set<std::string_view> written;
  for (const auto &[name, array] : arrays)
    if (written.insert(name).second)
      zip.add(memberName(name), {npyHeader(array.type), array.bytes});
  zip.commit();
}

} // namespace doppio::npz
