#include "tools/npz/Npy.h"

#include "tools/npz/LittleEndian.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <optional>

namespace doppio::npz {
namespace {

static_assert(std::endian::native == std::endian::little);

/// NumPy's own limit.
constexpr size_t maxRank = 64;

constexpr struct {
  std::string_view name;
  ElementType type;
} numpyTypes[] = {
    {"b1", {DOPPIO_BOOL, 8}},    {"i1", {DOPPIO_INT, 8}},    {"i2", {DOPPIO_INT, 16}},
    {"i4", {DOPPIO_INT, 32}},    {"i8", {DOPPIO_INT, 64}},   {"u1", {DOPPIO_UINT, 8}},
    {"u2", {DOPPIO_UINT, 16}},   {"u4", {DOPPIO_UINT, 32}},  {"u8", {DOPPIO_UINT, 64}},
    {"f2", {DOPPIO_FLOAT, 16}},  {"f4", {DOPPIO_FLOAT, 32}}, {"f8", {DOPPIO_FLOAT, 64}},
    {"V2", {DOPPIO_BFLOAT, 16}},
};

ElementType parseElementType(std::string_view descr) {
  std::string_view name = descr;
  if (name.find_first_of("<>|=") == 0)
    name.remove_prefix(1);
  for (const auto &known : numpyTypes)
    if (known.name == name)
      return known.type;
  if (name.starts_with('O'))
    throw io::Error("it holds pickled Python objects, as NumPy makes of a dict or of rows that "
                    "differ in length; save an array of numbers");
  throw io::Error("its NumPy type is '", descr, "', but must be bool, an integer or a float");
}

std::string_view numpyName(ElementType type) {
  for (const auto &known : numpyTypes)
    if (known.type == type)
      return known.name;
  throw io::Error("NumPy has no type ", type);
}

struct Header {
  ArrayType type;
  bool bigEndian, fortranOrder;
};

/// Parses a Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
public:
  explicit HeaderParser(std::string_view text) : rest(text) {}

  Header parse() {
    std::optional<std::string_view> descr;
    std::optional<bool> fortranOrder;
    std::optional<std::vector<int64_t>> sizes;
    parseList("{", "}", [&] {
      std::string_view key = parseString();
      require(accept(":"));
      if (key == "descr")
        descr = parseDescr();
      else if (key == "fortran_order")
        fortranOrder = parseBool();
      else if (key == "shape")
        sizes = parseSizes();
      else
        require(false);
    });
    require(descr && fortranOrder && sizes);
    return {{parseElementType(*descr), *sizes}, descr->starts_with('>'), *fortranOrder};
  }

private:
  static void require(bool condition) {
    if (!condition)
      throw io::Error("its .npy header is damaged");
  }

  void skipSpace() { rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size())); }

  bool accept(std::string_view token) {
    skipSpace();
    if (!rest.starts_with(token))
      return false;
    rest.remove_prefix(token.size());
    return true;
  }

  template <typename ParseItem>
  void parseList(std::string_view open, std::string_view close, ParseItem parseItem) {
    require(accept(open));
    while (!accept(close)) {
      parseItem();
      require(accept(",") || rest.starts_with(close));
    }
  }

  std::string_view parseString() {
    bool single = accept("'");
    require(single || accept("\""));
    size_t length = rest.find(single ? '\'' : '"');
    require(length != rest.npos);
    std::string_view text = rest.substr(0, length);
    rest.remove_prefix(length + 1);
    return text;
  }

  std::string_view parseDescr() {
    if (accept("["))
      throw io::Error("it is a structured array; save each field as an array of its own");
    return parseString();
  }

  bool parseBool() {
    bool value = accept("True");
    require(value || accept("False"));
    return value;
  }

  std::vector<int64_t> parseSizes() {
    std::vector<int64_t> sizes;
    parseList("(", ")", [&] {
      int64_t size;
      auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), size);
      require(error == std::errc() && size >= 0 && sizes.size() < maxRank);
      rest.remove_prefix(end - rest.data());
      accept("L"); // Python 2's long integers.
      sizes.push_back(size);
    });
    return sizes;
  }

  std::string_view rest;
};

Header readHeader(FieldReader &reader) {
  if (!reader.remaining().starts_with(npyMagic))
    throw io::Error("it is not in the .npy format");
  reader.take(npyMagic.size());
  uint64_t major = reader.takeInteger(1), minor = reader.takeInteger(1);
  if (major < 1 || major > 3)
    throw io::Error("it has version ", major, '.', minor,
                    " of the .npy format; 1 to 3 are supported");
  return HeaderParser(reader.take(reader.takeInteger(major == 1 ? 2 : 4))).parse();
}

/// Fills `to` in row-major order from `axis` on. Returns where it goes on.
char *copyFromFortranOrder(const ArrayType &type, size_t axis, size_t stride, std::string_view from,
                           char *to) {
  if (axis == type.sizes.size())
    return std::copy_n(from.begin(), type.element.bytes(), to);
  for (int64_t i = 0; i < type.sizes[axis]; ++i)
    to = copyFromFortranOrder(type, axis + 1, stride * type.sizes[axis], from.substr(i * stride),
                              to);
  return to;
}

} // namespace

Array readNpy(std::string_view file) {
  FieldReader reader(file);
  auto [type, bigEndian, fortranOrder] = readHeader(reader);
  std::string_view elements = reader.remaining();
  size_t bytes = type.bytes(), width = type.element.bytes();
  if (elements.size() < bytes)
    throw io::Error("it has ", elements.size(), " bytes of data, but ", type, " needs ", bytes);

  Array array(type);
  if (fortranOrder && bytes > 0)
    copyFromFortranOrder(type, 0, width, elements, array.data());
  else
    std::memcpy(array.data(), elements.data(), bytes);
  if (bigEndian)
    for (char *element = array.data(); element != array.data() + bytes; element += width)
      std::reverse(element, element + width);
  return array;
}

std::string npyHeader(const ArrayType &type) {
  if (type.sizes.size() > maxRank)
    throw io::Error("NumPy cannot hold an array of rank ", type.sizes.size());
  std::string text = type.element.bytes() == 1 ? "{'descr': '|" : "{'descr': '<";
  text.append(numpyName(type.element)).append("', 'fortran_order': False, 'shape': (");
  for (int64_t size : type.sizes)
    text += std::to_string(size) + ", ";
  text += "), }";

  // The format pads the header so that the elements are aligned.
  constexpr size_t alignment = 64, preambleSize = npyMagic.size() + 4;
  text.append(alignment - 1 - (preambleSize + text.size()) % alignment, ' ').push_back('\n');
  std::string header(npyMagic);
  appendInteger(header, 2, 1); // Version 1.0.
  appendInteger(header, 2, text.size());
  return header + text;
}

} // namespace doppio::npz
