#include "tools/driver/verify/Comparison.h"

#include "ir/Gpu.h"
#include "ir/evaluator/Bindings.h"

#include <cfloat>
#include <charconv>
#include <cmath>

using namespace mlir;

namespace doppio::verification {

double scaleOf(const Array &array) {
  // The mildest of the usual masks adds -10000.
  constexpr double kMasked = -9000;
  // The squares of doubles need the wider range.
  long double squares = 0, count = 0;
  for (int64_t i = 0; i < array.size(); ++i)
    if (long double x = array.getFloat(i); std::isfinite(x) && x > kMasked) {
      squares += x * x;
      ++count;
    }
  return count == 0 ? 0 : static_cast<double>(std::sqrt(squares / count));
}

/// What the errors of an output's elements are measured against.
static Array magnitudesOf(const Output &output) {
  if (!output.before || !isFloat(output.array.element()))
    return output.array;
  Array change(Element::F64, output.array.shape());
  for (int64_t i = 0; i < change.size(); ++i) {
    double after = output.array.getFloat(i), step = after - output.before->getFloat(i);
    change.setFloat(i, std::isfinite(step) ? step : after);
  }
  return change;
}

static double epsilonOf(Element element) {
  switch (element) {
  case Element::BF16:
    return 0x1p-7;
  case Element::F16:
    return 0x1p-10;
  case Element::F32:
    return FLT_EPSILON;
  default:
    return DBL_EPSILON;
  }
}

/// `magnitude` is the least that the difference is measured against.
static double errorAt(const Array &expected, const Array &actual, int64_t i, double magnitude) {
  if (!isFloat(expected.element()))
    return expected.getInt(i) == actual.getInt(i) ? 0 : INFINITY;
  double want = expected.getFloat(i), got = actual.getFloat(i), difference = std::fabs(got - want);
  if (want == got || (std::isnan(want) && std::isnan(got)))
    return 0;
  if (!std::isfinite(want) || !std::isfinite(got))
    return INFINITY;
  // A state's change is rounded with the whole state.
  if (difference <= 2 * epsilonOf(expected.element()) * std::fabs(want))
    magnitude = std::max(magnitude, std::fabs(want));
  return difference / magnitude;
}

/// A float has the fewest digits that tell it from its neighbours.
static std::string textAt(const Array &array, int64_t i) {
  std::array<char, 32> text{};
  auto print = [&](auto number) {
    return std::string(text.data(), std::to_chars(text.begin(), text.end(), number).ptr);
  };
  if (array.element() == Element::F64)
    return print(array.getFloat(i));
  if (isFloat(array.element()))
    return print(static_cast<float>(array.getFloat(i)));
  return isSigned(array.element()) ? print(array.getInt(i))
                                   : print(static_cast<uint64_t>(array.getInt(i)));
}

static bool isFlushed(const Array &expected, const Array &actual, int64_t i) {
  return isFloat(expected.element()) && actual.getFloat(i) == 0 &&
         std::fabs(expected.getFloat(i)) < (expected.element() == Element::F64 ? DBL_MIN : FLT_MIN);
}

Comparison::Comparison(const Output &output, const Array &actual, double tolerance,
                       double leastScale) {
  const Array &expected = output.array;
  if (specOf(expected) != specOf(actual)) {
    error = INFINITY;
    details = llvm::formatv("the library has {0}, and the evaluator {1}", specOf(actual),
                            specOf(expected));
    return;
  }
  Array magnitudes = magnitudesOf(output);
  double scale = std::max(scaleOf(magnitudes), leastScale);
  int64_t worst = 0, beyond = 0;
  for (int64_t i = 0; i < expected.size(); ++i) {
    double magnitude = std::max(std::fabs(magnitudes.getFloat(i)), scale);
    if (!output.slack.empty() && tolerance > 0)
      magnitude = std::max(magnitude, output.slack[i] / tolerance);
    double here = errorAt(expected, actual, i, magnitude);
    beyond += here > tolerance;
    if (here > error)
      std::tie(error, worst) = std::pair(here, i);
  }
  if (beyond == 0)
    return;
  details = llvm::formatv(
      "at {0} the library has {1}, and the evaluator {2}{3}; {4} of {5} elements differ",
      toString(delinearize(worst, toShape(expected.shape()))), textAt(actual, worst),
      textAt(expected, worst),
      isFlushed(expected, actual, worst) ? ", a denormal (see --keep-denormals)" : "", beyond,
      expected.size());
}

static double toleranceOf(Element element) {
  switch (element) {
  case Element::BF16:
    return 2e-1;
  case Element::F16:
    return 3e-2;
  case Element::F32:
    return 1e-3;
  default:
    return 1e-9;
  }
}

double defaultTolerance(func::FuncOp entry) {
  double tolerance = toleranceOf(Element::F64);
  entry.walk([&](Operation *op) {
    // Weights that are only stored in a narrow type are the same on both sides.
    if (isa<net::Primitive, net::GradOp, net::SumOp>(op) && op->getNumOperands() > 0 &&
        !net::isMovement(op))
      for (Value result : op->getResults())
        tolerance = std::max(tolerance, toleranceOf(elementOf(result)));
  });
  if (std::optional<Gpu> gpu = Gpu::of(entry); gpu && gpu->precision != Precision::F32)
    return std::max(tolerance,
                    toleranceOf(gpu->precision == Precision::TF32 ? Element::F16 : Element::BF16));
  return tolerance;
}

} // namespace doppio::verification
