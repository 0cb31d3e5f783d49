#include "frontend/caffe2/Cost.h"

#include "ir/Allowance.h"

namespace doppio::frontend::caffe2 {

static size_t bytesIn(llvm::ArrayRef<std::string> texts) {
  constexpr size_t kBytesOfAnyText = 32;
  size_t bytes = 0;
  for (const std::string &text : texts)
    bytes += kBytesOfAnyText + text.size();
  return bytes;
}

double costOf(const Operator &op) {
  double operations = 1;
  // Floats are shared, and count as constants.
  size_t bytes = op.name.size() + op.type.size() + bytesIn(op.inputs) + bytesIn(op.outputs);
  for (const Argument &argument : op.arguments) {
    bytes += bytesIn(argument.name) + bytesIn(argument.texts) + argument.integers.size() +
             (argument.text ? argument.text->size() : 0);
    for (const Net &net : argument.nets)
      operations += costOf(net);
  }
  return operations + Allowance::operationsFor(bytes);
}

double costOf(const Net &net) {
  double operations =
      1 + Allowance::operationsFor(bytesIn(net.externalInputs) + bytesIn(net.externalOutputs));
  for (const Operator &op : net.operators)
    operations += costOf(op);
  return operations;
}

} // namespace doppio::frontend::caffe2
