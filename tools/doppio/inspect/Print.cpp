#include "tools/doppio/inspect/Print.h"

#include "tools/doppio/Text.h"
#include "tools/io/Utf8.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace doppio {

using Table = std::vector<TableRow>;

/// Of a string or a number. Null is empty.
static std::string textOf(const json::Value &value) {
  if (std::optional<StringRef> text = value.getAsString())
    return text->str();
  return value.getAsNull() ? "" : formatv("{0}", value).str();
}

static std::string textOf(const json::Object &object, StringRef field) {
  return textOf(*object.get(field));
}

static auto objectsOf(const json::Object &object, StringRef field) {
  return map_range(*object.getArray(field), [](const json::Value &value) -> const json::Object & {
    return *value.getAsObject();
  });
}

/// By name, since an object has no order.
static auto fieldsOf(const json::Object &object, StringRef field) {
  std::vector<std::pair<std::string, const json::Value *>> fields;
  for (const auto &[name, value] : *object.getObject(field))
    fields.emplace_back(name.str(), &value);
  sort(fields, less_first());
  return fields;
}

static std::string counted(int64_t count, StringRef noun) {
  return formatv("{0:N} {1}{2}", count, noun, count == 1 ? "" : "s");
}

/// " (44.6 MB)", or nothing for a number that is short as it is.
static std::string rounded(double number, StringRef unit) {
  if (number < 10'000)
    return "";
  StringRef prefixes = "kMGTPE";
  number /= 1000;
  while (number >= 999.5 && prefixes.size() > 1) {
    number /= 1000;
    prefixes = prefixes.drop_front();
  }
  return formatv(" ({0} {1}{2})", format("%.3g", number), prefixes.front(), unit);
}

static std::string bytesText(const json::Value &size) {
  if (std::optional<int64_t> bytes = size.getAsInteger())
    return counted(*bytes, "byte") + rounded(*bytes, "B");
  return textOf(size) + " bytes";
}

/// Of sizes that a convolutional net leaves open, an expression can fill the screen.
static bool isTooLong(const json::Value &size) { return textOf(size).size() > 240; }

static void printSection(raw_ostream &os, const Twine &title, const Table &rows) {
  if (rows.empty())
    return;
  os << '\n' << io::printable(title.str()) << '\n';
  printTable(os, rows, 2);
}

static Table tensorRows(const json::Object &owner, StringRef field) {
  Table rows;
  for (const json::Object &tensor : objectsOf(owner, field))
    rows.push_back({textOf(tensor, "name"), tensor.getString("type").value_or("unknown").str()});
  return rows;
}

static std::string formatText(const json::Object &model) {
  std::string format = textOf(model, "format");
  std::string text = format == "onnx" ? "ONNX" : format == "caffe2" ? "Caffe2 net" : "Caffe2 plan";
  for (const auto &[domain, version] : fieldsOf(model, "opsets"))
    text += ", " + (domain == "ai.onnx" ? "opset" : domain) + " " + textOf(*version);
  return text;
}

static std::string weightsText(const json::Object &weights) {
  if (weights.getInteger("count") == 0)
    return "none";
  return counted(*weights.getInteger("count"), "tensor") + ", " +
         (*weights.getBoolean("is_lower_bound") ? "at least " : "") +
         counted(*weights.getInteger("elements"), "element") + ", " +
         bytesText(*weights.get("bytes"));
}

/// A plain multiple of one size is rounded as a number is.
static std::string flopsText(const json::Value &count) {
  if (std::optional<int64_t> number = count.getAsInteger())
    return formatv("{0:N}{1}", *number, rounded(*number, "FLOP"));
  StringRef text = *count.getAsString();
  auto [factor, size] = text.split('*');
  int64_t number = 0;
  bool isPlain = to_integer(factor, number, 10) && !size.empty() &&
                 all_of(size, [](char c) { return isAlnum(c) || c == '_'; });
  return text.str() + (isPlain ? rounded(number, "FLOP where " + size.str() + " is 1") : "");
}

static Table flopsRows(const json::Object &model) {
  const json::Object *flops = model.getObject("flops");
  if (!flops)
    return {{"FLOPs", model.getString("problem") ? "unknown" : "too many to count"}};
  if (isTooLong(*flops->get("count")))
    return {{"FLOPs", "a long expression, which --json gives; --input can fix the sizes in it"}};
  Table rows = {{"FLOPs", (*flops->getBoolean("is_upper_bound") ? "at most " : "") +
                              flopsText(*flops->get("count"))}};
  for (const auto &[name, meaning] : fieldsOf(*flops, "unknowns"))
    rows.push_back({"", name + " is " + textOf(*meaning)});
  return rows;
}

static void printOperators(raw_ostream &os, const json::Object &model) {
  auto operators = fieldsOf(model, "operators");
  auto countOf = [](const auto &field) { return *field.second->getAsInteger(); };
  stable_sort(operators, [&](const auto &a, const auto &b) { return countOf(a) > countOf(b); });
  Table rows;
  int64_t nodes = 0;
  for (const auto &field : operators) {
    rows.push_back({field.first, textOf(*field.second)});
    nodes += countOf(field);
  }
  printSection(os, "operators (" + counted(nodes, "node") + ")", rows);
}

static Table unsupportedRows(const json::Object &unsupported) {
  Table rows;
  for (const json::Object &op : objectsOf(unsupported, "operators"))
    for (const json::Value &node : *op.getArray("nodes"))
      rows.push_back({textOf(op, "name"), "node '" + textOf(node) + "'"});
  for (const json::Object &node : objectsOf(unsupported, "nodes"))
    rows.push_back({textOf(node, "operator"),
                    "node '" + textOf(node, "name") + "': " + textOf(node, "reason")});
  for (const json::Object &tensor : objectsOf(unsupported, "tensors"))
    rows.push_back({"tensor '" + textOf(tensor, "name") + "'", textOf(tensor, "reason")});
  return rows;
}

static void printVerdict(raw_ostream &os, const json::Object &model) {
  Table unsupported = unsupportedRows(*model.getObject("unsupported"));
  std::optional<StringRef> problem = model.getString("problem");
  printSection(os, problem ? "unsupported" : "unsupported, but no result needs it", unsupported);
  if (!problem)
    return;
  Table lines;
  for (StringRef line : split(*problem, '\n'))
    lines.push_back({line.str()});
  printSection(os, "The model does not import:", lines);
  os << "So its FLOPs are unknown, and its types are only those that its files state.\n";
  if (int64_t untried = *model.getObject("unsupported")->getInteger("untried"))
    os << counted(untried, "node") << " could not be tried, for want of an input's type.\n";
  if (!unsupported.empty())
    os << "With --output NAME, only what that value needs is imported.\n";
}

void printModel(raw_ostream &os, const json::Object &model) {
  Table head = {{"format", formatText(model)}};
  if (model.getString("producer"))
    head.push_back({"producer", textOf(model, "producer")});
  head.push_back({"weights", weightsText(*model.getObject("weights"))});
  append_range(head, flopsRows(model));
  printTable(os, head);
  for (StringRef field : {"inputs", "results", "state"})
    printSection(os, field, tensorRows(model, field));
  printOperators(os, model);
  printVerdict(os, model);
}

static std::string arenaText(const json::Object &arena) {
  const json::Value &shared = *arena.get("bytes"), &each = *arena.get("bytes_per_thread");
  if (isTooLong(shared) || isTooLong(each))
    return "a long expression in the named sizes, which --json gives";
  return bytesText(shared) +
         (each.getAsInteger() == 0 ? "" : ", and for each thread " + bytesText(each));
}

static void printEntry(raw_ostream &os, const json::Object &entry) {
  Table rows;
  for (StringRef field : {"inputs", "results"})
    for (const TableRow &tensor : tensorRows(entry, field))
      rows.push_back({field.drop_back().str(), tensor[0], tensor[1]});
  bool hasSeveralCpus = entry.getArray("arenas")->size() > 1;
  for (const json::Object &arena : objectsOf(entry, "arenas"))
    rows.push_back(
        {"arena", (hasSeveralCpus ? textOf(arena, "cpu") + ": " : "") + arenaText(arena)});
  printSection(os, "entry " + textOf(entry, "name"), rows);
}

void printLibrary(raw_ostream &os, const json::Object &library) {
  const json::Object &target = *library.getObject("target");
  Table head = {{"model", textOf(library, "name")},
                {"format", textOf(library, "linkage") + " library"},
                {"compiler", "doppio " + textOf(library, "compiler_version")},
                {"platform", textOf(target, "triple")}};
  for (const json::Object &cpu : objectsOf(target, "cpus")) {
    std::string features;
    for (const json::Value &feature : *cpu.getArray("features"))
      features += (features.empty() ? ", which needs " : " ") + textOf(feature);
    head.push_back({"CPU", textOf(cpu, "name") + features});
  }
  if (target.getString("gpu"))
    head.push_back({"GPU", textOf(target, "gpu") + " or later"});
  head.push_back({"weights", bytesText(*library.get("weight_bytes"))});
  printTable(os, head);
  for (const json::Object &entry : objectsOf(library, "entries"))
    printEntry(os, entry);
  for (StringRef field : {"state", "carried"})
    printSection(os, field, tensorRows(library, field));
}

} // namespace doppio
