#include "frontend/caffe2/Operators.h"

#include "frontend/caffe2/Registry.h"
#include "ir/Locations.h"
#include "llvm/Support/Format.h"

#include <map>

using namespace llvm;

namespace doppio::frontend::caffe2 {

void requireSupported(ArrayRef<const Operator *> operators) {
  std::map<StringRef, std::vector<const Operator *>> unsupported;
  for (const Operator *op : operators)
    if (!Registry::get().find(op->type))
      unsupported[op->type].push_back(op);
  if (unsupported.empty())
    return;
  std::string places;
  for (const auto &[type, uses] : unsupported) {
    places += formatv("\n  {0}: node '{1}'", type, uses.front()->name);
    if (uses.size() > 1)
      places += formatv(" and {0} more", uses.size() - 1);
  }
  fail("unsupported operator{0}: {1}{2}", unsupported.size() > 1 ? "s" : "",
       make_first_range(unsupported), places);
}

static void checkNumberOfInputs(const Operator &op, const Definition &definition) {
  size_t count = op.inputs.size(), least = definition.minInputs, most = definition.maxInputs;
  if (count >= least && count <= most)
    return;
  size_t limit = count < least ? least : most;
  StringRef bound = least == most ? "" : count < least ? "at least " : "at most ";
  fail("it takes {0}{1} input{2}, but has {3}", bound, limit, limit == 1 ? "" : "s", count);
}

/// A line for each input, with its role, name and type in columns.
static std::string describeInputs(const Operator &op, const Definition &definition,
                                  const Scope &scope) {
  auto roleOf = [&](size_t index) {
    return definition.roles.empty()
               ? "input"
               : definition.roles[std::min(index, definition.roles.size() - 1)];
  };
  size_t roleWidth = 0, nameWidth = 0;
  for (auto [index, name] : enumerate(op.inputs)) {
    roleWidth = std::max(roleWidth, roleOf(index).size());
    nameWidth = std::max(nameWidth, name.size());
  }
  std::string text;
  raw_string_ostream os(text);
  for (auto [index, name] : enumerate(op.inputs)) {
    os << "\n  " << left_justify(roleOf(index), roleWidth) << " '" << name << "'";
    os.indent(nameWidth - name.size() + 2) << scope.describe(name);
  }
  return text;
}

static void importOperator(const Operator &op, Scope &scope, Phase phase, Warn warn) {
  Builder &builder = scope.builder();
  builder.setLocation(nodeLocation(builder.context(), op.name, op.type));
  const Definition &definition = *Registry::get().find(op.type);
  try {
    checkNumberOfInputs(op, definition);
    Node node(op, scope, phase, warn);
    Results results = definition.import(node);
    if (op.outputs.size() > results.blobs.size())
      fail("it names {0} outputs, but gives only {1}", op.outputs.size(), results.blobs.size());
    for (auto [name, blob] : zip_first(op.outputs, results.blobs))
      scope.write(name, std::move(blob));
  } catch (const ModelError &error) {
    fail("{0}{1}", withNode(builder.location(), error.what()),
         describeInputs(op, definition, scope));
  }
}

void importOperators(ArrayRef<const Operator *> operators, Scope &scope, Phase phase, Warn warn) {
  mlir::Location outer = scope.builder().location();
  for (const Operator *op : operators)
    importOperator(*op, scope, phase, warn);
  scope.builder().setLocation(outer);
}

} // namespace doppio::frontend::caffe2
