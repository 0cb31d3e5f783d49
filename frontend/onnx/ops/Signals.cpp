// Window functions and Fourier transforms. A last axis of size 2 holds complex numbers.

#include "frontend/layers/Layers.h"
#include "frontend/onnx/Operators.h"

#include <numbers>

namespace doppio::frontend::onnx {

/// `a0 - a1 cos(t) + a2 cos(2t)` over one period of t.
static Tensor cosineWindow(Node &node, double a0, double a1, double a2 = 0) {
  Size size = node.countInput(0, "size");
  Size period = node.getFlag("periodic", true) ? size : size - 1;
  Tensor t = convert(node.builder().iota(size), Element::F64) * (2 * std::numbers::pi) / period;
  Tensor window = a0 - a1 * cos(t);
  return convert(a2 == 0 ? window : window + a2 * cos(2 * t),
                 node.getElement("output_datatype", Element::F32));
}

static Tensor importHammingWindow(Node &node) {
  bool old = node.opset() < 29;
  return cosineWindow(node, node.getFloat("alpha", old ? 25.0 / 46 : 0.54F),
                      node.getFloat("beta", old ? 21.0 / 46 : 0.46F));
}

/// Transforms `[..., length, 1 or 2]` into `[..., bins, 2]`, as a product with the Fourier matrix:
/// the time is quadratic in the length.
static Tensor fourier(const Tensor &input, const Size &bins, bool inverse) {
  Tensor x = widenHalf(input);
  Builder &builder = x.builder();
  Size length = x.size(-2);
  int64_t parts = x.size(-1).value();
  if (parts != 1 && parts != 2)
    fail("the last axis must have size 1 for real numbers, or 2 for complex ones");
  builder.require(Predicate::Ge, length, 1, "the length to transform must be positive");
  Tensor turns = rem(unsqueeze(builder.iota(length), 1) * builder.iota(bins), length);
  Tensor angle = convert(turns, Element::F64) * ((inverse ? 2 : -2) * std::numbers::pi) / length;
  angle = unsqueeze(angle, {1, 3});
  Tensor matrix = concat({cos(angle), sin(angle)}, 3);
  if (parts == 2)
    matrix = concat({matrix, concat({-sin(angle), cos(angle)}, 3)}, 1);
  matrix =
      reshape(convert(inverse ? matrix / length : matrix, x.element()), {length * parts, bins * 2});

  Shape shape(llvm::ArrayRef(x.spec().shape).drop_back(2)), rows = shape;
  rows.push_back(length * parts);
  shape.append({bins, 2});
  return convert(reshape(matmul(reshape(x, rows), matrix), shape), input.element());
}

static Size binsFor(const Size &length, bool oneSided) {
  return oneSided ? floorDiv(length, 2) + 1 : length;
}

static Tensor importDFT(Node &node) {
  Tensor x = node.input(0);
  int64_t axis = node.optionalInput(2, "axis") ? node.sizeInput(2, "axis").value()
                                               : node.getInt("axis", node.opset() < 20 ? 1 : -2);
  axis = x.axis(axis);
  if (axis == x.rank() - 1)
    fail("the last axis holds the parts of a number, and cannot be transformed");
  bool inverse = node.getFlag("inverse"), oneSided = node.getFlag("onesided");
  if (inverse && oneSided)
    fail("the attribute 'onesided' is not supported together with 'inverse'");
  x = moveAxis(x, axis, -2);
  Shape shape = x.shape();
  Size &length = shape[x.axis(-2)];
  if (node.optionalInput(1, "length"))
    length = node.sizeInput(1, "length");
  x = stridedPad(x, Shape(x.rank(), 0), Ints(x.rank(), 1), shape);
  return moveAxis(fourier(x, binsFor(length, oneSided), inverse), -2, axis);
}

static Tensor importSTFT(Node &node) {
  Tensor signal = node.input(0, "signal"), window = node.optionalInput(2, "window");
  if (signal.rank() != 3)
    fail("the signal must have 3 axes");
  Builder &builder = node.builder();
  Size step = node.sizeInput(1, "step"), length = window ? window.numElements() : signal.size(1);
  if (node.optionalInput(3, "frame length"))
    length = node.sizeInput(3, "frame length");
  builder.require(Predicate::Ge, step, 1, "the step must be positive");
  builder.require(Predicate::Ge, signal.size(1), length, "the signal is shorter than one frame");
  Tensor starts = builder.iota(floorDiv(signal.size(1) - length, step) + 1) * step;
  Tensor frames = gather(signal, unsqueeze(starts, 1) + builder.iota(length), 1);
  if (window)
    frames = frames * alongAxis(window, frames, 2, "the window");
  return fourier(frames, binsFor(length, node.getFlag("onesided", true)), /*inverse=*/false);
}

void addSignals(Operators &ops) {
  ops.add("HannWindow", [](Node &node) { return cosineWindow(node, 0.5, 0.5); });
  ops.add("HammingWindow", importHammingWindow);
  ops.add("BlackmanWindow", [](Node &node) { return cosineWindow(node, 0.42, 0.5, 0.08); });
  ops.add("DFT", importDFT);
  ops.add("STFT", importSTFT);
}

} // namespace doppio::frontend::onnx
