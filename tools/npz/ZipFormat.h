// The constants of the zip format.

#ifndef DOPPIO_TOOLS_NPZ_ZIPFORMAT_H
#define DOPPIO_TOOLS_NPZ_ZIPFORMAT_H

#include <cstdint>
#include <string_view>

namespace doppio::npz::zip {

// The signatures that start records.
constexpr std::string_view localHeader = "PK\3\4", directoryHeader = "PK\1\2", end = "PK\5\6",
                           end64 = "PK\6\6", end64Locator = "PK\6\7";

// Compression methods.
constexpr uint16_t stored = 0, deflated = 8;

// Flags.
constexpr uint16_t encrypted = 1, utf8Name = 1 << 11;

/// A 32-bit field with this value has its true value in a zip64 record.
constexpr uint32_t seeZip64 = 0xffffffff;
constexpr uint16_t zip64ExtraField = 1;

} // namespace doppio::npz::zip

#endif
