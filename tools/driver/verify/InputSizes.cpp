#include "tools/driver/verify/InputSizes.h"

#include "ir/Error.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace doppio::net;

namespace doppio::verification {

/// Long enough for whole vectors and a tail, and images survive a few strides.
static int64_t usualSize(ArrayRef<Size> shape, size_t axis) {
  const Size *batch = llvm::find_if(
      shape, [](const Size &size) { return StringRef(size.str()).contains_insensitive("batch"); });
  if (&shape[axis] == (batch == shape.end() && shape.size() > 1 ? shape.begin() : batch))
    return 2;
  if (axis >= 2 && shape.size() >= 4)
    return shape.size() == 4 ? 64 : 16;
  return 19;
}

/// How many hold before the first that does not.
static size_t countMet(ArrayRef<RequireOp> requirements, const Bindings &bindings) {
  return llvm::find_if_not(requirements, [&](RequireOp op) { return bindings.satisfies(op); }) -
         requirements.begin();
}

/// Looks for the nearest value of one of `symbols`, or of all, that meets the last requirement and
/// breaks no other.
static bool meetLast(ArrayRef<RequireOp> requirements, ArrayRef<StringRef> symbols,
                     Bindings &bindings) {
  constexpr int64_t kFarthest = 4096;
  auto attempt = [&](ArrayRef<StringRef> changed, int64_t step) {
    int64_t value = bindings.valueOf(Size::symbol(changed.front())) + step;
    Bindings trial = bindings;
    for (StringRef symbol : changed)
      trial.bind(symbol, value);
    if (value < 0 || !trial.satisfies(requirements.back()) ||
        countMet(requirements, trial) < requirements.size())
      return false;
    bindings = std::move(trial);
    return true;
  };
  // Larger sizes come first, since an empty tensor meets many requirements and shows little.
  for (int64_t sign : {1, -1})
    for (int64_t distance = 0; distance <= kFarthest && !symbols.empty(); ++distance)
      if (llvm::any_of(symbols, [&](StringRef one) { return attempt(one, sign * distance); }) ||
          attempt(symbols, sign * distance))
        return true;
  return false;
}

void chooseSizes(func::FuncOp entry, Bindings &bindings) {
  llvm::StringSet<> chosen;
  for (Value input : entry.getArguments()) {
    Shape shape = shapeOf(input);
    for (auto [axis, size] : llvm::enumerate(shape))
      if (size.asAtom() && !bindings.knows(size)) {
        bindings.bind(size.asAtom()->name, usualSize(shape, axis));
        chosen.insert(size.asAtom()->name);
      }
  }
  auto requirements = llvm::filter_to_vector(entry.getOps<RequireOp>(), [&](RequireOp op) {
    return bindings.knows(op.getSides().getSizes());
  });
  while (!chosen.empty()) {
    size_t met = countMet(requirements, bindings);
    if (met == requirements.size())
      return;
    RequireOp unmet = requirements[met];
    SetVector<StringRef> symbols;
    for (const Size &side : unmet.getSides().getSizes())
      side.forEachVariable([&](const Atom &atom) {
        if (chosen.contains(atom.name))
          symbols.insert(atom.name);
      });
    if (!meetLast(ArrayRef(requirements).take_front(met + 1), symbols.getArrayRef(), bindings))
      fail("no sizes were found for random inputs; give arrays with --inputs, or sizes with "
           "--input\n  {0}",
           unmet.getMessage());
  }
}

} // namespace doppio::verification
