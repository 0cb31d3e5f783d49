#include "test/fuzz/Mutator.h"

#include "test/fuzz/Target.h"
#include "test/fuzz/Tree.h"

#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>
#include <map>
#include <random>

extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t maxSize);

namespace doppio::fuzz {

using google::protobuf::Descriptor;

namespace {

/// One field of one message.
struct Site {
  const Field *field;
  std::vector<Tree> *values;
};

class Mutator {
public:
  Mutator();
  std::string mutate(const std::string &input, unsigned seed);

private:
  void findSites(Tree &message, const Descriptor &type);
  void learn(const Site &site);
  Site chooseSite();
  void change(const Site &site);
  void changeEverywhere(const Field &field, const Tree &old);
  Tree varied(const Field &field, const Tree &old);
  std::string variedText(std::string text);
  uint64_t variedInteger(uint64_t old);

  size_t below(size_t bound) { return random() % bound; }
  bool oneIn(size_t count) { return below(count) == 0; }
  auto &anyOf(auto &list) { return list[below(std::size(list))]; }

  /// The generated classes of ONNX's messages do not describe themselves.
  google::protobuf::DescriptorPool schemas;
  const Descriptor *caseType;
  std::mt19937_64 random;
  /// Those of the input that is being mutated.
  std::vector<Site> sites;
  /// Values that each field has held in some input: operators, attributes, types and so on.
  std::map<const Field *, std::vector<Tree>> known;
};

} // namespace

static bool isText(const Field &field) { return field.cpp_type() == Field::CPPTYPE_STRING; }

// NOLINTNEXTLINE(bugprone-random-generator-seed): libFuzzer gives each mutation its seed.
Mutator::Mutator() {
  google::protobuf::FileDescriptorSet files;
  std::ifstream stream(DOPPIO_CASE_SCHEMAS, std::ios::binary);
  files.ParseFromIstream(&stream);
  for (const auto &file : files.file())
    schemas.BuildFile(file);
  caseType = schemas.FindMessageTypeByName(kCaseType);
  expect(caseType, "the schema of a case cannot be read from " DOPPIO_CASE_SCHEMAS);
}

std::string Mutator::mutate(const std::string &input, unsigned seed) {
  random.seed(seed);
  Tree message = decode(input, *caseType);
  sites.clear();
  findSites(message, *caseType);
  for (int i = 0; i < 8; ++i)
    learn(anyOf(sites));
  change(chooseSite());
  return encode(message, *caseType);
}

void Mutator::findSites(Tree &message, const Descriptor &type) {
  message.fields.resize(type.field_count());
  for (int index = 0; index < type.field_count(); ++index) {
    const Field *field = type.field(index);
    sites.push_back({field, &message.fields[index]});
    if (field->message_type())
      for (Tree &value : message.fields[index])
        findSites(value, *field->message_type());
  }
}

void Mutator::learn(const Site &site) {
  constexpr size_t kMaxKnown = 1024;
  if (site.values->empty())
    return;
  const Tree &value = anyOf(*site.values);
  std::vector<Tree> &values = known[site.field];
  if (std::ranges::find(values, value) == values.end())
    (values.size() < kMaxKnown ? values.emplace_back() : anyOf(values)) = value;
}

/// Numbers and lists lead furthest. Most new names, and most absent fields, lead nowhere.
Site Mutator::chooseSite() {
  std::vector<double> weights;
  for (auto [field, values] : sites) {
    bool isNumber = !field->message_type() && !isText(*field);
    weights.push_back(values->empty()        ? (field->is_repeated() ? 2 : 1)
                      : field->is_repeated() ? (isNumber ? 48 : 16)
                      : isNumber             ? 24
                      : isText(*field)       ? 4
                                             : 1);
  }
  return sites[std::discrete_distribution<size_t>(weights.begin(), weights.end())(random)];
}

void Mutator::change(const Site &site) {
  const Field &field = *site.field;
  std::vector<Tree> &values = *site.values;
  if (values.empty())
    return values.push_back(varied(field, {}));

  auto place = values.begin() + static_cast<ptrdiff_t>(below(values.size()));
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): `values` changes below.
  Tree old = *place;
  if (field.is_repeated() && (field.message_type() || oneIn(isText(field) ? 2 : 3))) {
    switch (below(6)) {
    case 0:
      return values.resize(below(values.size()));
    case 1:
      return values.resize(below(12), old);
    case 2:
      return std::swap(*place, anyOf(values));
    case 3:
      return static_cast<void>(values.erase(place));
    default:
      return static_cast<void>(
          values.insert(oneIn(2) ? place : values.end(), oneIn(3) ? old : varied(field, old)));
    }
  }
  if (oneIn(12))
    values.erase(place);
  else if (!field.message_type() && oneIn(3))
    changeEverywhere(field, old);
  else
    *place = varied(field, old);
}

/// A size, a type or a name must change in several places at once for the model to stay valid.
void Mutator::changeEverywhere(const Field &field, const Tree &old) {
  Tree value = varied(field, old);
  bool inOtherFields = oneIn(2);
  for (const Site &site : sites)
    if (site.field == &field || (inOtherFields && site.field->type() == field.type()))
      std::ranges::replace(*site.values, old, value);
}

Tree Mutator::varied(const Field &field, const Tree &old) {
  static constexpr double kReals[] = {0,     1,    -1,    0.5,    2,        3,         1.5,
                                      1e-40, 1e-7, 32767, 0x1p31, 0x1p63,   -0x1p63,   3e38,
                                      -0.0,  -0.7, 1e-3,  NAN,    INFINITY, -INFINITY, 0x1p23};
  if (std::vector<Tree> &values = known[&field];
      !values.empty() && (field.message_type() ? !oneIn(8) : oneIn(isText(field) ? 3 : 8)))
    return anyOf(values);
  if (field.message_type())
    return {};
  if (field.type() == Field::TYPE_FLOAT)
    return {.number = std::bit_cast<uint32_t>(static_cast<float>(anyOf(kReals)))};
  if (field.type() == Field::TYPE_DOUBLE)
    return {.number = std::bit_cast<uint64_t>(anyOf(kReals))};
  if (field.type() == Field::TYPE_BOOL)
    return {.number = !old.number};
  if (!isText(field))
    return {.number = variedInteger(old.number)};
  // Another of the input's own names makes a new connection.
  for (int tries = oneIn(3) ? 0 : 32; tries > 0; --tries)
    if (auto [other, values] = anyOf(sites); isText(*other) && !values->empty())
      return anyOf(*values);
  return {.text = oneIn(8) ? "" : variedText(oneIn(3) ? "" : old.text)};
}

std::string Mutator::variedText(std::string text) {
  constexpr size_t kMaxGrowth = 40;
  size_t size = text.size();
  text.resize(size + kMaxGrowth);
  text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t *>(text.data()), size, text.size()));
  return text;
}

uint64_t Mutator::variedInteger(uint64_t old) {
  static constexpr int kExponents[] = {7, 8, 15, 16, 22, 30, 31, 31, 32, 40, 44, 62, 63, 63, 63};
  switch (below(6)) {
  case 0:
    return below(2);
  case 1:
    return below(9) - 4;
  case 2:
    return below(30);
  case 3:
    return old + (oneIn(2) ? 1 : -1);
  default:
    uint64_t extreme = (uint64_t{1} << anyOf(kExponents)) - below(2);
    return oneIn(4) ? -extreme : extreme;
  }
}

} // namespace doppio::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t maxSize,
                                          unsigned seed) {
  static doppio::fuzz::Mutator mutator;
  std::string mutant = mutator.mutate({data, data + size}, seed);
  if (mutant.empty() || mutant.size() > maxSize)
    return size;
  std::ranges::copy(mutant, data);
  return mutant.size();
}
