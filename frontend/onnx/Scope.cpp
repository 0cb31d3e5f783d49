#include "frontend/onnx/Scope.h"

#include "frontend/onnx/Coverage.h"
#include "frontend/onnx/Names.h"
#include "frontend/onnx/Operators.h"
#include "frontend/onnx/WeightUses.h"
#include "ir/Allowance.h"
#include "ir/Locations.h"
#include "llvm/ADT/ScopeExit.h"

using llvm::StringRef;

namespace doppio::frontend::onnx {

namespace {

/// An error whose message already starts with its node.
struct NodeError : ModelError {
  using ModelError::ModelError;
};

} // namespace

Scope::Scope(Resources &resources, Builder &builder) : resources(resources), body(builder) {}

void Scope::define(StringRef name, const Value &value) {
  values[name] = isMain() ? resources.label(name, value) : value;
}

const Value *Scope::find(StringRef name) const {
  for (const Scope *scope = this; scope; scope = scope->outer)
    if (auto found = scope->values.find(name); found != scope->values.end())
      return &found->second;
  return nullptr;
}

const Tensor *Scope::findTensor(StringRef name) const {
  const Value *value = find(name);
  return value ? value->asTensor() : nullptr;
}

Value Scope::lookup(StringRef name) const {
  if (const Value *value = find(name))
    return *value;
  fail("no input, initializer or node defines '{0}'", name);
}

const proto::Attribute *Scope::resolve(const proto::Attribute &attribute) const {
  if (attribute.ref_attr_name().empty())
    return &attribute;
  if (!call)
    fail("the attribute '{0}' refers to one of a function, but is not inside one",
         attribute.name());
  const proto::Attribute *given = call->attributes.lookup(attribute.ref_attr_name());
  if (given && given->has_g())
    fail("the attribute '{0}' is a graph that is passed to a function, which is not supported",
         attribute.name());
  return given;
}

int64_t Scope::opsetOf(StringRef domain) const {
  auto matches = [&](const proto::Opset &opset) {
    return canonicalDomain(opset.domain()) == canonicalDomain(domain);
  };
  if (call)
    for (const proto::Opset &opset : call->function.opset_import())
      if (matches(opset))
        return opset.version();
  for (const proto::Opset &opset : resources.model.opset_import())
    if (matches(opset))
      return opset.version();
  // Files name their operator sets from the format's third version on.
  if (resources.model.ir_version() < 3)
    return 1;
  fail("the model does not say which version of the operator set it uses");
}

void Scope::spend(int64_t nodes, size_t bytes) const {
  Allowance &allowance = Allowance::of(body.context());
  allowance.cover(tensors().storedBytes());
  allowance.spendOperations(static_cast<double>(nodes) + Allowance::operationsFor(bytes));
}

/// The weights of a subgraph stand before all branches and loops. Their names may be taken.
Tensor Scope::addWeight(StringRef name, const Array &array) {
  mlir::OpBuilder::InsertionGuard guard(body.opBuilder());
  if (!isMain())
    body.opBuilder().setInsertionPointToStart(&resources.entry);
  std::string unique = name.str();
  while (!resources.weightNames.insert(unique).second && !isMain())
    unique += '_';
  return body.weight(unique, resources.weightFor(unique, array));
}

template <typename Stored>
Value Scope::readInitializer(StringRef name, const Stored &tensor) {
  if constexpr (std::is_same_v<Stored, proto::Tensor>)
    if (std::optional<NarrowType> type = narrowTypeOfCode(tensor.data_type()))
      return Narrow{addWeight(name, tensors().readNarrow(tensor, *type)), type->bits};
  Array array = tensors().read(tensor);
  if (isMain())
    stored.try_emplace(name, array);
  return addWeight(name, array);
}

template <typename Stored>
void Scope::importInitializer(StringRef name, const Stored &tensor, const Schedule &schedule) {
  if (!schedule.live.contains(name) || values.contains(name))
    return;
  try {
    Value &weight = resources.initializers[&tensor];
    if (!weight)
      weight = readInitializer(name, tensor);
    spend(0, 0);
    define(name, weight);
  } catch (const ModelError &error) {
    fail("initializer '{0}': {1}", name, error.what());
  }
}

void Scope::importGraph(const proto::Graph &graph, const Schedule &schedule) {
  for (const proto::Tensor &tensor : graph.initializer())
    importInitializer(tensor.name(), tensor, schedule);
  for (const proto::SparseTensor &tensor : graph.sparse_initializer())
    importInitializer(tensor.values().name(), tensor, schedule);
  for (const proto::Node *node : schedule.nodes)
    importNode(*node, schedule);
}

Results Scope::importSubgraph(const proto::Graph &graph, llvm::ArrayRef<Value> arguments) {
  spend(1, graph.ByteSizeLong());
  Schedule schedule = Schedule::of(graph);
  requireSupported(schedule, resources.functions);
  if (std::ssize(arguments) > graph.input_size())
    fail("the subgraph has {0} inputs, but is given {1}", graph.input_size(), arguments.size());
  Scope inner(*this, this, call);
  for (auto [input, argument] : llvm::zip(graph.input(), arguments))
    inner.define(input.name(), argument);
  inner.importGraph(graph, schedule);
  Results results;
  for (StringRef name : outputNames(graph))
    results.push_back(inner.lookup(name));
  return results;
}

Tensor Scope::importPart(const Schedule &part, llvm::ArrayRef<StringRef> names,
                         llvm::ArrayRef<Tensor> given, StringRef wanted) {
  Scope inner(*this, this, call);
  for (auto [name, value] : llvm::zip(names, given))
    inner.define(name, value);
  for (const proto::Node *node : part.nodes)
    inner.importNode(*node, part);
  return inner.lookup(wanted).tensor("'" + wanted + "'");
}

std::string Scope::qualifiedName(const proto::Node &source) const {
  return (call ? call->prefix : "") + nodeName(source).str();
}

Results Scope::inlineCall(const proto::Function &function, const proto::Node &source, Node &node) {
  spend(0, function.ByteSizeLong());
  Call callee{function, qualifiedName(source) + "/"};
  for (const proto::Attribute &attribute : function.default_attribute())
    callee.attributes[attribute.name()] = &attribute;
  for (const proto::Attribute &attribute : source.attribute()) {
    if (const proto::Attribute *given = resolve(attribute))
      callee.attributes[attribute.name()] = given;
    node.ignore(attribute.name());
  }

  Scope inner(*this, nullptr, &callee);
  for (int i = 0; i < function.input_size(); ++i)
    inner.define(function.input(i), node.value(i));
  std::vector<StringRef> wanted;
  for (int i = 0; i < function.output_size(); ++i)
    if (node.wants(i))
      wanted.emplace_back(function.output(i));
  Schedule schedule = Schedule::of(function, wanted);
  for (const proto::Node *step : schedule.nodes)
    inner.importNode(*step, schedule);

  Results results;
  for (int i = 0; i < function.output_size(); ++i)
    results.push_back(node.wants(i) ? inner.lookup(function.output(i)) : Value());
  return results;
}

Results Scope::importOperator(const proto::Node &source, Node &node) {
  if (const proto::Function *function = resources.functions.find(source))
    return inlineCall(*function, source, node);
  // PyTorch stores equal weights once, and gives the others their names through Identity.
  std::string name = operatorName(source);
  if (name == "Identity" && source.input_size() == 1 && source.output_size() == 1)
    if (auto found = stored.find(source.input(0)); found != stored.end()) {
      node.input(0);
      return addWeight(source.output(0), found->second);
    }
  const Definition *definition = Operators::all().find(name);
  if (!definition)
    fail("the operator is not supported");
  noteWeightUses(source, *this);
  return (*definition)(node);
}

/// As the exporter has recorded it, or else that of the node around this one.
static std::string modulePathOf(const proto::Node &node, mlir::Location outside) {
  if (!recordedScopes(node).empty())
    return recordedScopes(node).size() > 1 ? moduleOf(node) : "";
  // As in ": Net/fc: Linear/linear_1: aten.linear", where the traced call comes last.
  for (const proto::Tensor::Entry &entry : node.metadata_props())
    if (StringRef scopes = entry.value(); entry.key() == "namespace" && scopes.contains('/')) {
      scopes = scopes.rsplit('/').first;
      return scopes.substr(scopes.rfind('/') + 1).split(": ").first.str();
    }
  llvm::SmallVector<SourceNode> around = nodesOf(outside);
  return around.empty() ? "" : around.front().modulePath.str();
}

void Scope::importNode(const proto::Node &source, const Schedule &schedule) {
  mlir::Location location = nodeLocation(body.context(), qualifiedName(source), source.op_type(),
                                         modulePathOf(source, body.location()));
  llvm::scope_exit restore([&, outside = body.location()] { body.setLocation(outside); });
  body.setLocation(location);

  Node node(source, *this, schedule);
  try {
    spend(1, call ? call->prefix.size() : 0);
    Results results = importOperator(source, node);
    node.requireAllRead();
    for (int i = 0; i < source.output_size(); ++i) {
      if (!node.wants(i))
        continue;
      if (i >= std::ssize(results) || !results[i])
        fail("its output {0}, '{1}', is not supported", i, source.output(i));
      define(source.output(i), results[i]);
    }
  } catch (const NodeError &error) {
    throw NodeError(error.what() + ("\n  inside " + describeNode(location)));
  } catch (const ModelError &error) {
    throw NodeError(withNode(location, error.what()) + node.describeInputs());
  }
}

} // namespace doppio::frontend::onnx
