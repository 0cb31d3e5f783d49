#include "frontend/caffe2/Dataflow.h"

#include "llvm/ADT/DenseSet.h"

using namespace llvm;

namespace doppio::frontend::caffe2 {

/// Subnets run in the enclosing scope, and may write blobs that their operator does not list.
static SmallVector<StringRef> mayWrite(const Operator &op) {
  SmallVector<StringRef> names(op.outputs.begin(), op.outputs.end());
  for (const Argument &argument : op.arguments)
    for (const Net &subnet : argument.nets)
      for (const Operator &inner : subnet.operators)
        append_range(names, mayWrite(inner));
  return names;
}

Dataflow::Dataflow(const Net &net) {
  DenseSet<StringRef> readSinceWritten, aliased;
  for (const Operator &op : net.operators) {
    for (StringRef name : op.inputs) {
      readSinceWritten.insert(name);
      if (!written.contains(name))
        readOnEntry.insert(name);
    }
    for (StringRef name : mayWrite(op)) {
      readSinceWritten.erase(name);
      written.insert(name);
      if (aliased.contains(name))
        writtenAfterAlias.insert(name);
    }
    if (op.type == "Alias")
      aliased.insert_range(concat<const std::string>(op.inputs, op.outputs));
  }
  for (StringRef name : written)
    if (!readSinceWritten.contains(name))
      unread.insert(name);
}

LivePart::LivePart(const Net &net, const Names &wanted) {
  DenseSet<StringRef> live(wanted.begin(), wanted.end());
  for (const Operator &op : llvm::reverse(net.operators)) {
    if (none_of(mayWrite(op), [&](StringRef name) { return live.contains(name); }))
      continue;
    operators.push_back(&op);
    for (StringRef name : op.outputs)
      live.erase(name);
    live.insert_range(op.inputs);
  }
  std::reverse(operators.begin(), operators.end());

  auto noteIfLive = [&](StringRef name) {
    if (live.contains(name))
      neededOnEntry.insert(name);
  };
  for (const Operator *op : operators)
    for_each(op->inputs, noteIfLive);
  for_each(wanted, noteIfLive);
}

} // namespace doppio::frontend::caffe2
