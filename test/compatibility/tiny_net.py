"""The net of the stored libraries. It has every kind of state, of size and of result."""

import numpy as np
import onnx.parser

# The loss depends on the carried tensor `past`, but not on the random numbers.
MODEL = onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["": 21]>
    tiny (float[batch,2] x, float[batch,3] targets, float[seen,2] past)
      => (float[batch,3] y, float[batch,2] noise, int64[2,count] places, float[total,2] present)
      <float[2,3] w = {0.5, -1, 2, 1.5, 0.25, -0.5}, float[3] scale = {1, 2, 0.5},
       float[3] bias = {0, 1, -1}, float[3] mean = {0, 0, 0}, float[3] variance = {1, 1, 1}> {
      present = Concat<axis = 0>(past, x)
      rows = Constant<value = int64[1] {0}>()
      centre = ReduceMean(present, rows)
      centred = Sub(x, centre)
      product = MatMul(centred, w)
      y, next_mean, next_variance = BatchNormalization<training_mode = 1>(
        product, scale, bias, mean, variance)
      error = Sub(y, targets)
      squares = Mul(error, error)
      loss = ReduceMean<keepdims = 0>(squares)
      noise = RandomUniformLike(x)
      places = NonZero(x)
    }""")

FLAGS = ["--loss", "loss", "--carry", "present=past", "--seed", "7"]
ADAM = ["--optimizer", "adam", "--lr", "0.1"]


def batch(step):
    """The inputs of `train`. The frozen programs spell out those of step 3."""
    x = np.float32([[1, 0], [0, 2], [-1, 1]]) * np.float32([step + 1, 1])
    return {"x": x, "targets": np.float32([[1, 0, 0], [0, 1, 0], [0, 0, 1]])}
