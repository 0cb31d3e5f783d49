#include "test/fuzz/Tree.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/unknown_field_set.h>

namespace doppio::fuzz {

using google::protobuf::Descriptor;
using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

static void unpack(const std::string &bytes, const Field &field, std::vector<Tree> &values) {
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t *>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  int width = field.type() == Field::TYPE_FLOAT ? 4 : field.type() == Field::TYPE_DOUBLE ? 8 : 0;
  for (uint64_t number = 0; width ? stream.ReadRaw(&number, width) : stream.ReadVarint64(&number);)
    values.push_back({.number = number});
}

Tree decode(const std::string &bytes, const Descriptor &type) {
  Tree message;
  message.fields.resize(type.field_count());
  UnknownFieldSet entries;
  entries.ParseFromString(bytes);
  for (int i = 0; i < entries.field_count(); ++i) {
    const UnknownField &entry = entries.field(i);
    const Field *field = type.FindFieldByNumber(entry.number());
    if (!field)
      continue;
    std::vector<Tree> &values = message.fields[field->index()];
    if (entry.type() == UnknownField::TYPE_VARINT)
      values.push_back({.number = entry.varint()});
    else if (entry.type() == UnknownField::TYPE_FIXED32)
      values.push_back({.number = entry.fixed32()});
    else if (entry.type() == UnknownField::TYPE_FIXED64)
      values.push_back({.number = entry.fixed64()});
    else if (entry.type() != UnknownField::TYPE_LENGTH_DELIMITED)
      continue;
    else if (field->message_type())
      values.push_back(decode(entry.length_delimited(), *field->message_type()));
    else if (field->cpp_type() == Field::CPPTYPE_STRING)
      values.push_back({.text = entry.length_delimited()});
    else
      unpack(entry.length_delimited(), *field, values);
  }
  return message;
}

std::string encode(const Tree &message, const Descriptor &type) {
  UnknownFieldSet entries;
  for (size_t index = 0; index < message.fields.size(); ++index) {
    const Field &field = *type.field(static_cast<int>(index));
    for (const Tree &value : message.fields[index])
      if (field.message_type())
        entries.AddLengthDelimited(field.number(), encode(value, *field.message_type()));
      else if (field.cpp_type() == Field::CPPTYPE_STRING)
        entries.AddLengthDelimited(field.number(), value.text);
      else if (field.type() == Field::TYPE_FLOAT)
        entries.AddFixed32(field.number(), value.number);
      else if (field.type() == Field::TYPE_DOUBLE)
        entries.AddFixed64(field.number(), value.number);
      else
        entries.AddVarint(field.number(), value.number);
  }
  std::string bytes;
  entries.SerializeToString(&bytes);
  return bytes;
}

} // namespace doppio::fuzz
