#include "ir/evaluator/Rules.h"

#include <cmath>
#include <numeric>

using namespace mlir;

namespace doppio::evaluator {

bool holds(net::Predicate predicate, std::partial_ordering order) {
  switch (predicate) {
  case net::Predicate::Eq:
    return order == 0;
  case net::Predicate::Ne:
    return order != 0;
  case net::Predicate::Lt:
    return order < 0;
  case net::Predicate::Le:
    return order <= 0;
  case net::Predicate::Gt:
    return order > 0;
  case net::Predicate::Ge:
    return order >= 0;
  }
  llvm_unreachable("all predicates are handled");
}

bool isLess(int64_t a, int64_t b, Element element) {
  return element == Element::U64 ? static_cast<uint64_t>(a) < static_cast<uint64_t>(b) : a < b;
}

double largerOf(double a, double b) { return std::isnan(a) || a > b ? a : b; }
double smallerOf(double a, double b) { return std::isnan(a) || a < b ? a : b; }

Accumulator::Accumulator(Combine combine, Element element) : combine(combine), element(element) {
  if (combine == Combine::Sum)
    return;
  Array identity = identityOf(combine, element);
  real = identity.getFloat(0);
  integer = identity.getInt(0);
}

void Accumulator::add(const Array &array, int64_t index) {
  double x = isFloat(element) ? array.getFloat(index) : 0;
  int64_t n = isFloat(element) ? 0 : array.getInt(index);
  switch (combine) {
  case Combine::Sum:
    real += x;
    integer = static_cast<int64_t>(static_cast<uint64_t>(integer) + n);
    break;
  case Combine::Product:
    real *= x;
    integer = static_cast<int64_t>(static_cast<uint64_t>(integer) * n);
    break;
  case Combine::Max:
    real = largerOf(real, x);
    integer = isLess(integer, n, element) ? n : integer;
    break;
  case Combine::Min:
    real = smallerOf(real, x);
    integer = isLess(n, integer, element) ? n : integer;
    break;
  case Combine::Replace:
    real = x;
    integer = n;
    break;
  }
}

void Accumulator::store(Array &array, int64_t index) const {
  if (isFloat(element))
    array.setFloat(index, real);
  else
    array.setInt(index, integer);
}

Ints stridesOf(ArrayRef<int64_t> shape) {
  Ints strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

int64_t dot(ArrayRef<int64_t> index, ArrayRef<int64_t> strides) {
  return std::inner_product(index.begin(), index.end(), strides.begin(), int64_t(0));
}

int64_t countOf(ArrayRef<int64_t> shape) { return llvm::product_of(shape); }

void forEachIndex(ArrayRef<int64_t> shape, function_ref<void(ArrayRef<int64_t>)> visit) {
  Ints index(shape.size(), 0);
  for (int64_t left = countOf(shape); left > 0; --left) {
    visit(index);
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis])
        break;
      index[axis] = 0;
    }
  }
}

} // namespace doppio::evaluator
