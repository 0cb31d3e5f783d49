#include "ir/builder/Training.h"

#include "ir/Error.h"
#include "ir/Ops.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio {

Tensor variable(const Tensor &x) {
  Builder &builder = x.builder();
  return builder.wrap(VariableOp::create(builder.opBuilder(), builder.location(), x.value()));
}

Tensors gradient(ArrayRef<Tensor> ys, ArrayRef<Tensor> seeds, ArrayRef<Tensor> xs) {
  if (xs.empty())
    return {};
  if (ys.empty() || ys.size() != seeds.size())
    fail("a gradient needs one or more values to differentiate, and a seed for each");
  for (const Tensor &x : llvm::concat<const Tensor>(ys, xs))
    if (!isFloat(x.element()))
      fail("only floats can be differentiated, not {0}", x.spec());
  SmallVector<Value> fitted;
  for (auto [y, seed] : llvm::zip(ys, seeds)) {
    std::string message = llvm::formatv("the gradient of {0} is {1}", y.spec(), seed.spec());
    if (seed.element() != y.element())
      fail("{0}", message);
    fitted.push_back(expectShape(seed, y.shape(), message).value());
  }
  Builder &builder = xs.front().builder();
  SmallVector<Value> variables = valuesOf(xs);
  return builder.wrapAll(GradOp::create(builder.opBuilder(), builder.location(),
                                        ValueRange(variables).getTypes(), valuesOf(ys), fitted,
                                        variables)
                             .getResults());
}

Tensors withGradient(ArrayRef<Tensor> values, ArrayRef<Tensor> sources,
                     function_ref<Tensors(ArrayRef<Tensor>)> backward) {
  if (values.empty())
    return {};
  Builder &builder = values.front().builder();
  SmallVector<Value> operands = valuesOf(values);
  auto op = CustomGradientOp::create(builder.opBuilder(), builder.location(),
                                     ValueRange(operands).getTypes(), operands, valuesOf(sources));
  Block &block = op.getRegion().emplaceBlock();
  for (Type type : op.getResultTypes())
    block.addArgument(type, op.getLoc());
  Builder::Inside inside(builder, block);
  SmallVector<Value> gradients;
  for (auto [gradient, source] :
       llvm::zip_equal(backward(builder.wrapAll(block.getArguments())), sources)) {
    std::string message =
        llvm::formatv("the gradient of {0} is {1}", source.spec(), gradient.spec());
    if (gradient.element() != source.element())
      fail("{0}", message);
    gradients.push_back(expectShape(gradient, source.shape(), message).value());
  }
  YieldOp::create(builder.opBuilder(), op.getLoc(), gradients);
  return builder.wrapAll(op.getResults());
}

Tensor withoutDerivative(const Tensor &value, const Tensor &source) {
  if (!isFloat(source.element()) || source.value().getDefiningOp<ConstantOp>())
    return value;
  Builder &builder = value.builder();
  return builder.wrap(NoDerivativeOp::create(builder.opBuilder(), builder.location(), value.value(),
                                             source.value()));
}

Tensor isTraining(Builder &builder) {
  return builder.wrap(
      IsTrainingOp::create(builder.opBuilder(), builder.location(),
                           TensorSpec{Element::Bool, {}}.toType(builder.context())));
}

Tensor uniform(Builder &builder, ArrayRef<Size> shape) {
  return builder.wrap(
      UniformOp::create(builder.opBuilder(), builder.location(),
                        TensorSpec{Element::F32, Shape(shape)}.toType(builder.context())));
}

static WeightOp weightBehind(const Tensor &x) {
  Value value = x.value();
  while (isa_and_nonnull<VariableOp, ReshapeOp, ConvertOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value.getDefiningOp<WeightOp>();
}

void markUntrained(const Tensor &x) {
  if (WeightOp weight = weightBehind(x))
    weight.setUntrained(true);
}

void markRunning(const Tensor &x, const Tensor &next) {
  WeightOp weight = weightBehind(x);
  if (!weight)
    return;
  weight.setUntrained(true);
  Builder &builder = x.builder();
  Tensor fitted = reshape(convert(next, elementOf(weight)), shapeOf(weight));
  RunningOp::create(builder.opBuilder(), builder.location(), weight, fitted.value());
}

void addScope(const Tensor &x, StringRef scope) {
  WeightOp weight = weightBehind(x);
  if (!weight || scope.empty())
    return;
  SetVector<Attribute> scopes;
  if (ArrayAttr known = weight.getScopesAttr())
    scopes.insert_range(known);
  scopes.insert(StringAttr::get(weight.getContext(), scope));
  weight.setScopesAttr(ArrayAttr::get(weight.getContext(), scopes.getArrayRef()));
}

} // namespace doppio
