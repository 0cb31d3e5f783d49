// Operators that read a shape, or give the same elements another.

#include "frontend/onnx/Operators.h"

namespace doppio::frontend::onnx {

static Tensor importShape(Node &node) {
  Tensor x = node.input(0);
  auto bound = [&](llvm::StringRef name, int64_t fallback) {
    int64_t axis = std::clamp(node.getInt(name, fallback), -x.rank(), x.rank());
    return axis < 0 ? axis + x.rank() : axis;
  };
  return node.builder().sizes(
      permute(x.shape(), axisRange(bound("start", 0), bound("end", x.rank()))));
}

/// The size that makes `known` hold the elements of `x`. Sizes that both have cancel first, which
/// keeps the expression simple, and right where one of them is 0 at run time.
static Size missingSize(const Tensor &x, llvm::ArrayRef<Size> known) {
  Shape remaining = x.shape();
  Size divisor = 1;
  for (const Size &size : known) {
    if (auto *same = llvm::find(remaining, size); same != remaining.end())
      remaining.erase(same);
    else
      divisor *= size;
  }
  if (divisor == 0)
    fail("the shape has both 0 and -1, so the size for -1 is not determined");
  // Dividing by the symbols first lets them cancel whatever the coefficients are.
  int64_t coefficient = 1;
  if (divisor.terms().size() == 1 && divisor.constantTerm() == 0)
    coefficient = std::max<int64_t>(divisor.terms().front().coefficient, 1);
  return floorDiv(floorDiv(product(remaining), floorDiv(divisor, coefficient)), coefficient);
}

/// The shape that `list` gives. Where data decides an entry, its 0 or -1 is resolved on each call.
static Shape readNewShape(const Tensor &x, const Tensor &list, bool copiesZero) {
  if (std::optional<Shape> known = tryEvaluateSizes(list))
    return *known;
  Tensors entries = entriesOf(list, "the shape");
  Builder &builder = x.builder();
  Tensor given = builder.scalar(Size(1)), open = builder.scalar(Size(0));
  llvm::SmallVector<Tensor *> fromData;
  for (auto [axis, entry] : llvm::enumerate(entries)) {
    std::optional<Shape> known = tryEvaluateSizes(entry);
    Tensor size = entry;
    if (copiesZero && axis < x.spec().shape.size() && (!known || known->front() == 0))
      size = select(equal(entry, 0), x.spec().shape[axis], entry);
    given = given * abs(size);
    open = open + convert(equal(size, -1), Element::I64);
    if (!known)
      fromData.push_back(&(entry = size));
  }
  builder.check(open <= 1, "the shape has more than one -1");
  for (Tensor *entry : fromData)
    *entry = select(equal(*entry, -1), x.numElements() / maximum(given, 1), *entry);
  return readSizes(entries, "the shape");
}

/// A size that the model computes from other sizes, and that is 0 in some call, stands for itself,
/// as it did in the exported program; that call fails unless `x` is empty too.
static Tensor importReshape(Node &node) {
  Tensor x = node.input(0);
  bool copiesZero = !node.getFlag("allowzero");
  Shape known, shape = node.has("shape") ? toShape(node.getInts("shape"))
                                         : readNewShape(x, node.input(1, "shape"), copiesZero);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    Size &size = shape[axis];
    if (size == 0 && copiesZero)
      size = x.size(axis);
    if (size == -1)
      continue;
    node.builder().require(Predicate::Ge, size, 0, "the shape has the negative size " + size.str());
    known.push_back(size);
  }
  if (shape.size() > known.size() + 1)
    fail("the shape {0} has more than one -1", toString(shape));
  if (shape.size() > known.size())
    *llvm::find(shape, Size(-1)) = missingSize(x, known);
  return reshape(x, shape);
}

static Tensor importFlatten(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = node.getInt("axis", 1);
  axis = axis == x.rank() ? axis : x.axis(axis);
  llvm::ArrayRef<Size> shape = x.spec().shape;
  return reshape(x, {product(shape.take_front(axis)), product(shape.drop_front(axis))});
}

static Tensor importSqueeze(Node &node) {
  Tensor x = node.input(0);
  Ints axes = node.findInts(1, "axes").value_or(Ints());
  if (!axes.empty())
    return squeeze(x, axes);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.size(axis) == 1)
      axes.push_back(axis);
    else
      node.builder().require(
          Predicate::Ne, x.size(axis), 1,
          llvm::formatv("the result has another rank where {0} is 1; compile for that size with "
                        "--input",
                        x.size(axis)));
  }
  return squeeze(x, axes);
}

static Tensor importUnsqueeze(Node &node) {
  Tensor x = node.input(0);
  std::optional<Ints> axes = node.findInts(1, "axes");
  if (!axes)
    fail("it has neither an input nor an attribute 'axes'");
  return unsqueeze(x, *axes);
}

static Tensor importTranspose(Node &node) {
  Tensor x = node.input(0);
  Ints reversed = axisRange(0, x.rank());
  std::ranges::reverse(reversed);
  return transpose(x, node.getInts("perm", reversed));
}

void addShapes(Operators &ops) {
  ops.add("Identity", [](Node &node) { return node.value(0) ? node.value(0) : node.input(0); });
  ops.add("Shape", importShape);
  ops.addUnary("Size", [](const Tensor &x) { return x.builder().scalar(x.numElements()); });
  ops.add("Reshape", importReshape);
  ops.add("Flatten", importFlatten);
  ops.add("Squeeze", importSqueeze);
  ops.add("Unsqueeze", importUnsqueeze);
  ops.add("Transpose", importTranspose);
}

} // namespace doppio::frontend::onnx
