// The reader of .npz files, and of the .npy files inside them.

#include "tools/npz/Npz.h"
#include "test/fuzz/Target.h"
#include "tools/io/Error.h"
#include "tools/npz/Npy.h"

namespace doppio::fuzz {

static void expectRoundTrip(const npz::Array &array) {
  npz::Array again = npz::readNpy(npz::npyHeader(array.type()) += array.view().bytes);
  expect(again.type().element == array.type().element && again.type().sizes == array.type().sizes &&
             again.view().bytes == array.view().bytes,
         "an array changes when it is written and read again");
}

static void readArchive(std::string_view input) {
  // AddressSanitizer guards the end of `input`, but not that of a mapped file.
  for (const auto &[name, member] : npz::readZipDirectory(input)) {
    std::string buffer;
    npz::readZipMember(input, member, buffer);
  }
  npz::NpzReader reader(writeFile("arrays.npz", input));
  for (const std::string &name : reader.names()) {
    std::optional<npz::Array> array = reader.read(name);
    expect(array.has_value(), "an array that is listed is not there");
    expectRoundTrip(*array);
  }
}

// Few mutants of an archive's member have the right checksum, so an input may be a bare member.
Refusal read(std::string_view input) {
  try {
    if (input.starts_with(npz::npyMagic))
      expectRoundTrip(npz::readNpy(input));
    else
      readArchive(input);
    return std::nullopt;
  } catch (const io::Error &error) {
    return refuse(error.what());
  }
}

} // namespace doppio::fuzz
