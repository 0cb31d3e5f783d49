// Layers that have one parameter for each channel.

#include "frontend/layers/Layers.h"
#include "ir/Error.h"

namespace doppio::frontend {

Tensor alongAxis(const Tensor &values, const Tensor &like, int64_t axis, llvm::StringRef what) {
  Size count = like.size(axis);
  like.builder().require(
      Predicate::Eq, values.numElements(), count,
      llvm::formatv("{0} must have {1} values, but has {2}", what, count, values.numElements()));
  Shape shape(like.rank() - like.axis(axis), 1);
  shape.front() = count;
  return reshape(values, shape);
}

Tensor batchNorm(const Tensor &input, const Tensor &scale, const Tensor &bias, const Tensor &mean,
                 const Tensor &variance, double epsilon, int64_t channelAxis) {
  Tensor x = widenHalf(input);
  auto perChannel = [&](const Tensor &values, llvm::StringRef what) {
    return convert(alongAxis(values, x, channelAxis, what), x.element());
  };
  Tensor gain = perChannel(scale, "the scale");
  Tensor a = gain / sqrt(perChannel(variance, "the variance") + epsilon);
  Tensor shift = perChannel(mean, "the mean") * a;
  Tensor b = perChannel(bias, "the bias") - shift;
  return convert(x * a + b, input.element());
}

} // namespace doppio::frontend
