// Sizes are computed here with plain integers, so that a fault of their algebra shows as a
// difference.

#include "ir/evaluator/Bindings.h"

#include "ir/Error.h"
#include "ir/evaluator/Rules.h"

using namespace mlir;

namespace doppio {

bool Bindings::bindInput(const TensorSpec &spec, const Array &array) {
  if (spec.element != array.element() || spec.rank() != array.rank())
    return false;
  for (auto [size, given] : llvm::zip(spec.shape, array.shape()))
    if (const Atom *atom = size.asAtom(); atom && atom->kind == Atom::Symbol)
      symbols.try_emplace(atom->name, given);
  return llvm::equal(valuesOf(spec.shape), array.shape());
}

bool Bindings::knows(ArrayRef<Size> sizes) const {
  bool known = true;
  for (const Size &size : sizes)
    size.forEachVariable([&](const Atom &atom) { known &= symbols.contains(atom.name); });
  return known;
}

int64_t Bindings::valueOf(const Atom &atom) const {
  if (atom.isVariable()) {
    auto found = symbols.find(atom.name);
    if (found == symbols.end())
      fail("nothing binds the size '{0}'", atom.name);
    return found->second;
  }
  int64_t a = valueOf(atom.operands[0]), b = valueOf(atom.operands[1]);
  switch (atom.kind) {
  case Atom::FloorDiv:
    return llvm::divideFloorSigned(a, std::max<int64_t>(b, 1));
  case Atom::Min:
    return std::min(a, b);
  case Atom::Max:
    return std::max(a, b);
  default:
    return a == 1 ? b : a;
  }
}

int64_t Bindings::valueOf(const Size &size) const {
  int64_t total = size.constantTerm();
  bool overflows = false;
  for (const Term &term : size.terms()) {
    int64_t product = term.coefficient;
    for (const AtomRef &factor : term.factors)
      overflows |= llvm::MulOverflow(product, valueOf(*factor), product) != 0;
    overflows |= llvm::AddOverflow(total, product, total) != 0;
  }
  if (overflows)
    fail("the size {0} is too large", size);
  return total;
}

Ints Bindings::valuesOf(ArrayRef<Size> sizes) const {
  return llvm::map_to_vector<4>(sizes, [&](const Size &size) { return valueOf(size); });
}

bool Bindings::satisfies(net::RequireOp requirement) const {
  Ints sides = valuesOf(requirement.getSides().getSizes());
  return evaluator::holds(requirement.getPredicate(), sides[0] <=> sides[1]);
}

} // namespace doppio
