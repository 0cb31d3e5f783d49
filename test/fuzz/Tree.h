// A protobuf message in a form in which all kinds of field can be edited alike.

#ifndef DOPPIO_TEST_FUZZ_TREE_H
#define DOPPIO_TEST_FUZZ_TREE_H

#include <google/protobuf/descriptor.h>

#include <string>
#include <vector>

namespace doppio::fuzz {

using Field = google::protobuf::FieldDescriptor;

/// One value of a field, whose type says which member counts.
struct Tree {
  /// An integer, or the bits of a float.
  uint64_t number = 0;
  std::string text;
  /// The values of each of a message's fields, by the field's index.
  std::vector<std::vector<Tree>> fields;

  bool operator==(const Tree &) const = default;
};

/// Reads as far as `bytes` are such a message.
Tree decode(const std::string &bytes, const google::protobuf::Descriptor &type);
std::string encode(const Tree &message, const google::protobuf::Descriptor &type);

} // namespace doppio::fuzz

#endif
