// Reads zip archives, with zip64, whose members are stored or deflated.

#ifndef DOPPIO_TOOLS_NPZ_ZIPREADER_H
#define DOPPIO_TOOLS_NPZ_ZIPREADER_H

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace doppio::npz {

struct ZipMember {
  uint16_t flags, method;
  uint32_t checksum;
  uint64_t size, compressedSize, headerOffset;
};

/// Of members that share a name, the last counts.
std::map<std::string, ZipMember> readZipDirectory(std::string_view archive);

/// The member's verified contents. They lie in `archive`, or in `buffer` if they were compressed.
std::string_view readZipMember(std::string_view archive, const ZipMember &member,
                               std::string &buffer);

} // namespace doppio::npz

#endif
