#include "frontend/onnx/ExternalData.h"

#include "frontend/Files.h"
#include "ir/Error.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

namespace doppio::frontend::onnx {

/// Both paths are free of links and dots.
static bool isInside(StringRef file, StringRef folder) {
  return !folder.empty() && file.consume_front(folder) &&
         (folder.ends_with("/") || file.starts_with("/"));
}

std::string ExternalData::resolve(StringRef location) const {
  if (location.contains('\0'))
    fail("the name of its data file holds a zero byte");
  if (location.empty() || path::is_absolute(location) ||
      is_contained(make_range(path::begin(location), path::end(location)), ".."))
    fail("its data file '{0}' must be named by a path inside the model's folder", location);

  StringRef modelPath = options.model;
  StringRef folder = path::has_parent_path(modelPath) ? path::parent_path(modelPath) : ".";
  SmallString<256> named(folder), real, realFolder, realModel;
  path::append(named, location);
  if (std::error_code error = fs::real_path(named, real))
    fail("its data file '{0}' cannot be opened: {1}; it belongs beside the model", named,
         error.message());

  // In a download cache the model and its data are both links into one folder of blobs.
  bool besideLink = !fs::real_path(folder, realFolder) && isInside(real, realFolder);
  bool besideModel =
      !fs::real_path(modelPath, realModel) && isInside(real, path::parent_path(realModel));
  if (!besideLink && !besideModel)
    fail("its data file '{0}' is a link that leads out of the model's folder", location);
  if (!fs::is_regular_file(real))
    fail("its data file '{0}' is not a regular file", named);
  options.noteDataFile(named);
  return std::string(real);
}

std::shared_ptr<const MemoryBuffer> ExternalData::read(StringRef location, uint64_t offset,
                                                       uint64_t length) {
  std::string &file = resolved[location];
  if (file.empty()) {
    file = resolve(location);
    constexpr uint64_t kEnoughToTell = 64;
    if (auto start = MemoryBuffer::getFileSlice(file, kEnoughToTell, /*Offset=*/0))
      about("its data file '" + location + "'", [&] { rejectLfsPointer((*start)->getBuffer()); });
  }
  auto check = [&](std::error_code error) {
    if (error)
      fail("its data file '{0}' cannot be read: {1}", location, error.message());
  };
  fs::file_status status;
  check(fs::status(file, status));
  uint64_t size = status.getSize();
  if (counted.insert(status.getUniqueID()).second)
    totalBytes += static_cast<int64_t>(size);
  if (offset > size || length > size - offset)
    fail("it needs {0} bytes at offset {1} of '{2}', which has only {3}; is that file complete?",
         length, offset, location, size);
  auto part = MemoryBuffer::getFileSlice(file, length, offset);
  check(part.getError());
  return std::move(*part);
}

} // namespace doppio::frontend::onnx
