"""Activations, arithmetic, fills and recurrent cells."""

import math

import numpy as np

from caffe2_nets import Case, Fixed, check_cases, floats, ints

X, Y = floats(3, 4), floats(3, 4)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def test_activations(doppio):
    wide = np.float32([-200, -1, 0, 1, 200])
    slopes, cube = floats(4), floats(2, 3, 4)
    check_cases(
        doppio,
        Case("Relu", [X], np.maximum(X, 0)),
        Case("ReluN", [wide], np.clip(wide, 0, 6)),
        Case("LeakyRelu", [X], np.where(X > 0, X, 0.01 * X)),
        Case("PRelu", [X, slopes], np.where(X > 0, X, slopes * X)),
        Case("ThresholdedRelu", [wide], np.where(wide > 1, wide, 0)),
        Case("Elu", [wide], [-2, 2 * math.expm1(-1), 0, 1, 200], {"alpha": 2.0}),
        Case("Clip", [X], np.minimum(X, 0.25), {"max": 0.25}),
        Case("HardSigmoid", [wide], [0, 0.3, 0.5, 0.7, 1]),
        Case("Softplus", [wide], np.logaddexp(wide, 0)),
        Case("Swish", [X], X * sigmoid(X)),
        Case("Gelu", [X], X * (1 + np.vectorize(math.erf)(X / math.sqrt(2))) / 2),
        Case("Glu", [X], X[:, :2] * sigmoid(X[:, 2:])),
        Case("Softmax", [cube], np.exp(cube) / np.exp(cube).sum((1, 2), keepdims=True)),
        Case("Dropout", [X], X, {"is_test": 1}),
    )


def test_arithmetic(doppio):
    image, column, n = floats(2, 3, 4, 3), floats(3), ints(-7, -4, 9)
    rows = np.array([True, False, True])
    check_cases(
        doppio,
        Case("Add", [image, column], image + column),
        Case("Mul", [image, column], image * column[:, None, None], {"broadcast": 1, "axis": 1}),
        Case("Sub", [image, X], image - X[..., None], {"broadcast": 1, "axis_str": "C"}),
        Case("Div", [n, ints(2)], ints(-3, -2, 4)),
        Case("Mod", [n], ints(-3, 0, 1), {"divisor": 4}),
        Case("Mod", [n], ints(1, 0, 1), {"divisor": 4, "sign_follow_divisor": 1}),
        Case("Pow", [X], X**3, {"exponent": 3.0}),
        Case("Cbrt", [X], np.cbrt(X)),
        Case("Mean", [X, Y, X], (2 * X + Y) / 3),
        Case("LT", [X, Y], X < Y),
        Case("Where", [rows, X, Y], np.where(rows[:, None], X, Y), {"broadcast_on_rows": 1}),
        Case("Cast", [X * 5], (X * 5).astype(np.int64), {"to": 10}),
        Case("Cast", [n], n.astype(np.float32), {"to": "float"}),
        Case("WeightedSum", [X, column[:1], Y, column[2:]], X * column[0] + Y * column[2]),
    )


def test_fills(doppio):
    large = 2**53 + 1
    check_cases(
        doppio,
        Case("ConstantFill", [X], np.full((3, 4, 2), 1.5), {"value": 1.5, "extra_shape": [2]}),
        Case("ConstantFill", [], np.int64(large), {"value": large, "shape": []}),
        Case("ConstantFill", [Fixed(ints(2, 1))], np.zeros((2, 1)), {"input_as_shape": 1}),
        Case("GivenTensorBoolFill", [], [True, False], {"shape": [2], "values": [1, 0]}),
        Case(
            "GivenTensorByteStringToUInt8Fill",
            [],
            np.uint8([65, 66]),
            {"shape": [2], "values": ["AB"]},
        ),
        Case("Range", [Fixed(ints(7)), Fixed(ints(1)), Fixed(ints(-2))], ints(7, 5, 3)),
    )


def test_cells_keep_or_drop_the_states_of_ended_sequences(doppio):
    hidden, cell, gates = floats(1, 2, 3), floats(1, 2, 3), floats(1, 2, 12)
    lengths, time, running = ints(2, 1), ints(1), np.array([[True], [False]])
    i, f, o, g = np.split(gates, 4, axis=2)
    next_cell = sigmoid(f + 1) * cell + sigmoid(i) * np.tanh(g)
    next_hidden = sigmoid(o) * np.tanh(next_cell)
    gru = sigmoid(f) * hidden + (1 - sigmoid(f)) * np.tanh(o)
    check_cases(
        doppio,
        Case(
            "LSTMUnit",
            [hidden, cell, gates, lengths, time],
            (np.where(running, next_hidden, hidden), np.where(running, next_cell, cell)),
            {"forget_bias": 1.0},
        ),
        Case("GRUUnit", [hidden, gates[..., :9], lengths, time], gru * running, {"drop_states": 1}),
        Case("GRUUnit", [hidden, gates[..., :9], time], gru, {"sequence_lengths": 0}),
    )
