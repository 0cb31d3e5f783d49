#include "tools/npz/ZipWriter.h"

#include "tools/io/Utf8.h"
#include "tools/npz/LittleEndian.h"
#include "tools/npz/ZipFormat.h"

#include <algorithm>
#include <zlib.h>

namespace doppio::npz {
namespace {

constexpr uint16_t zip64Version = 45, madeOnUnix = 3 << 8;
constexpr uint32_t january1980 = (1 << 5 | 1) << 16;
constexpr uint32_t readableFile = 0100644u << 16;

std::string zip64Extra(std::initializer_list<uint64_t> values) {
  std::string field;
  appendInteger(field, 2, zip::zip64ExtraField);
  appendInteger(field, 2, 8 * values.size());
  for (uint64_t value : values)
    appendInteger(field, 8, value);
  return field;
}

/// The fields that the local header and the directory's have in common.
void appendDescription(std::string &record, std::string_view name, uint32_t checksum,
                       std::string_view extra) {
  appendInteger(record, 2, zip64Version);
  appendInteger(record, 2, io::isUtf8(name) ? zip::utf8Name : 0);
  appendInteger(record, 2, zip::stored);
  appendInteger(record, 4, january1980);
  appendInteger(record, 4, checksum);
  appendInteger(record, 4, zip::seeZip64); // The compressed size.
  appendInteger(record, 4, zip::seeZip64); // The size.
  appendInteger(record, 2, name.size());
  appendInteger(record, 2, extra.size());
}

std::string zip64End(uint64_t numMembers, uint64_t directoryOffset, uint64_t directorySize) {
  std::string record(zip::end64);
  appendInteger(record, 8, 44); // The size of the rest of the record.
  appendInteger(record, 2, madeOnUnix | zip64Version);
  appendInteger(record, 2, zip64Version);
  appendInteger(record, 8, 0); // Disks.
  for (uint64_t value : {numMembers, numMembers, directorySize, directoryOffset})
    appendInteger(record, 8, value);

  record += zip::end64Locator;
  appendInteger(record, 4, 0); // The disk.
  appendInteger(record, 8, directoryOffset + directorySize);
  appendInteger(record, 4, 1); // The number of disks.
  return record;
}

std::string plainEnd(uint64_t numMembers, uint64_t directoryOffset, uint64_t directorySize) {
  std::string record(zip::end);
  appendInteger(record, 4, 0); // Disks.
  for (uint64_t value : {numMembers, numMembers})
    appendInteger(record, 2, std::min<uint64_t>(value, UINT16_MAX));
  for (uint64_t value : {directorySize, directoryOffset})
    appendInteger(record, 4, std::min<uint64_t>(value, zip::seeZip64));
  appendInteger(record, 2, 0); // The comment's size.
  return record;
}

} // namespace

void ZipWriter::add(std::string_view name, std::initializer_list<std::string_view> pieces) {
  if (name.size() > UINT16_MAX)
    throw io::Error("the name '", name.substr(0, 40), "...' is too long for a zip archive");
  uint64_t size = 0;
  uint32_t checksum = 0;
  for (std::string_view piece : pieces) {
    size += piece.size();
    if (!piece.empty()) // zlib takes a null pointer as a request to start again.
      checksum = crc32_z(checksum, reinterpret_cast<const Bytef *>(piece.data()), piece.size());
  }

  std::string extra = zip64Extra({size, size, offset});
  directory += zip::directoryHeader;
  appendInteger(directory, 2, madeOnUnix | zip64Version);
  appendDescription(directory, name, checksum, extra);
  appendInteger(directory, 6, 0); // The comment's size, the disk and internal attributes.
  appendInteger(directory, 4, readableFile);
  appendInteger(directory, 4, zip::seeZip64); // The local header's offset.
  directory.append(name).append(extra);
  ++numMembers;

  std::string header(zip::localHeader);
  extra = zip64Extra({size, size});
  appendDescription(header, name, checksum, extra);
  write(header.append(name).append(extra));
  for (std::string_view piece : pieces)
    write(piece);
}

void ZipWriter::commit() {
  uint64_t directoryOffset = offset;
  write(directory);
  // NumPy knows an empty archive by its starting with the plain record.
  if (numMembers > 0)
    write(zip64End(numMembers, directoryOffset, directory.size()));
  write(plainEnd(numMembers, directoryOffset, directory.size()));
  file.commit();
}

void ZipWriter::write(std::string_view bytes) {
  file.write(bytes);
  offset += bytes.size();
}

} // namespace doppio::npz
