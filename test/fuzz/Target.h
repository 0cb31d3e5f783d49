// A fuzz target: one of the project's readers, as a function of a string of bytes.

#ifndef DOPPIO_TEST_FUZZ_TARGET_H
#define DOPPIO_TEST_FUZZ_TARGET_H

#include <optional>
#include <string>
#include <string_view>

namespace doppio::fuzz {

/// The reader's message, or nothing if it has accepted the input.
using Refusal = std::optional<std::string>;

/// Each file in targets/ defines this.
Refusal read(std::string_view input);

/// Ends the process with a finding, unless `holds`.
void expect(bool holds, std::string_view finding);

/// Returns the message, which must be one for a user.
Refusal refuse(const std::string &message);

/// Writes into a folder that lasts as long as the process, and returns the path.
std::string writeFile(std::string_view name, std::string_view content);

} // namespace doppio::fuzz

#endif
