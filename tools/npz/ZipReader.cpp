#include "tools/npz/ZipReader.h"

#include "tools/npz/LittleEndian.h"
#include "tools/npz/ZipFormat.h"

#include <algorithm>
#include <climits>
#include <new>
#include <utility>

#define ZLIB_CONST
#include <zlib.h>

namespace doppio::npz {
namespace {

void expectSignature(FieldReader &reader, std::string_view signature) {
  if (reader.take(signature.size()) != signature)
    throw io::Error("the zip archive is damaged");
}

/// Only a comment, whose length is the record's last field, may follow the record.
size_t findEndRecord(std::string_view archive) {
  constexpr size_t recordSize = 22, longestComment = UINT16_MAX;
  for (size_t tail = recordSize; tail <= std::min(archive.size(), recordSize + longestComment);
       ++tail) {
    size_t start = archive.size() - tail;
    if (archive.substr(start).starts_with(zip::end) &&
        FieldReader(archive, start + recordSize - 2).takeInteger(2) <= tail - recordSize)
      return start;
  }
  throw io::Error(archive.starts_with(zip::localHeader)
                      ? "the zip archive is cut short"
                      : "this is not an .npz file; write one with numpy.savez(path, name=array)");
}

std::string_view findDirectory(std::string_view archive) {
  constexpr size_t locatorSize = 20;
  size_t end = findEndRecord(archive);
  FieldReader record(archive, end + 12);
  size_t width = 4;
  if (end >= locatorSize && archive.substr(end - locatorSize).starts_with(zip::end64Locator)) {
    record = FieldReader(archive, FieldReader(archive, end - locatorSize + 8).takeInteger(8));
    expectSignature(record, zip::end64);
    record.take(36); // The record's size, versions, disks and counts.
    width = 8;
  }
  uint64_t size = record.takeInteger(width), offset = record.takeInteger(width);
  return FieldReader(archive, offset).take(size);
}

void readZip64Fields(FieldReader extra, ZipMember &member) {
  while (extra.remaining().size() >= 4) {
    uint64_t kind = extra.takeInteger(2);
    FieldReader values(extra.take(extra.takeInteger(2)));
    if (kind == zip::zip64ExtraField)
      for (uint64_t *field : {&member.size, &member.compressedSize, &member.headerOffset})
        if (*field == zip::seeZip64)
          *field = values.takeInteger(8);
  }
}

std::pair<std::string_view, ZipMember> readDirectoryHeader(FieldReader &reader) {
  ZipMember member;
  expectSignature(reader, zip::directoryHeader);
  reader.take(4); // Versions.
  member.flags = reader.takeInteger(2);
  member.method = reader.takeInteger(2);
  reader.take(4); // The time and date.
  member.checksum = reader.takeInteger(4);
  member.compressedSize = reader.takeInteger(4);
  member.size = reader.takeInteger(4);
  uint64_t nameSize = reader.takeInteger(2), extraSize = reader.takeInteger(2),
           commentSize = reader.takeInteger(2);
  reader.take(8); // The disk and attributes.
  member.headerOffset = reader.takeInteger(4);
  std::string_view name = reader.take(nameSize);
  readZip64Fields(FieldReader(reader.take(extraSize)), member);
  reader.take(commentSize);
  return {name, member};
}

std::string inflateExactly(std::string_view compressed, uint64_t size) {
  // Deflate's best ratio bounds the memory that a false size can claim.
  constexpr uint64_t bestRatio = 1032;
  if (size / bestRatio > compressed.size())
    throw io::Error("the compressed data is damaged");
  std::string output(size, '\0');

  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
    throw std::bad_alloc();
  stream.next_in = reinterpret_cast<const Bytef *>(compressed.data());
  stream.next_out = reinterpret_cast<Bytef *>(output.data());
  int status = Z_OK;
  while (status == Z_OK) {
    stream.avail_in = std::min<uint64_t>(compressed.size() - stream.total_in, UINT_MAX);
    stream.avail_out = std::min<uint64_t>(size - stream.total_out, UINT_MAX);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  bool complete = status == Z_STREAM_END && stream.total_out == size;
  inflateEnd(&stream);
  if (!complete)
    throw io::Error("the compressed data is damaged");
  return output;
}

} // namespace

std::map<std::string, ZipMember> readZipDirectory(std::string_view archive) {
  std::map<std::string, ZipMember> members;
  for (FieldReader reader(findDirectory(archive)); !reader.remaining().empty();) {
    auto [name, member] = readDirectoryHeader(reader);
    members[std::string(name)] = member;
  }
  return members;
}

std::string_view readZipMember(std::string_view archive, const ZipMember &member,
                               std::string &buffer) {
  if (member.flags & zip::encrypted)
    throw io::Error("it is encrypted");
  if (member.method != zip::stored && member.method != zip::deflated)
    throw io::Error("it is compressed with zip method ", member.method,
                    ", but only deflate is supported");

  FieldReader reader(archive, member.headerOffset);
  expectSignature(reader, zip::localHeader);
  reader.take(22); // Fields that the directory repeats, and that a streaming writer leaves blank.
  uint64_t nameSize = reader.takeInteger(2), extraSize = reader.takeInteger(2);
  reader.take(nameSize + extraSize);
  std::string_view contents = reader.take(member.compressedSize);
  if (member.method == zip::deflated)
    contents = buffer = inflateExactly(contents, member.size);

  if (crc32_z(0, reinterpret_cast<const Bytef *>(contents.data()), contents.size()) !=
      member.checksum)
    throw io::Error("the data is damaged: its checksum is wrong");
  return contents;
}

} // namespace doppio::npz
