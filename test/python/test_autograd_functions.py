"""The functions and layers of doppio.autograd, against NumPy and finite differences."""

import math

import numpy as np
import pytest

from doppio import autograd as ag
from model_references import sigmoid

RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def training():
    """Each test draws the same numbers, whichever ran before it."""
    RNG.bit_generator.state = np.random.default_rng(0).bit_generator.state
    ag.set_random_seed(0)
    with ag.train_mode():
        yield


def variable(*shape):
    return ag.Tensor(data=RNG.normal(size=shape), dtype="float64", stores_grad=True)


def check(ours, reference, *variables):
    """One program gives the results, and one the gradient of a random sum of them."""
    ys, arrays = ours(*variables), [each.numpy() for each in variables]
    expected = reference(*arrays)
    assert [y.shape for y in ys] == [np.shape(each) for each in expected]
    weights = [RNG.normal(size=y.shape) for y in ys]
    total = sum(
        (y * ag.Tensor(data=w, dtype=w.dtype)).sum() for y, w in zip(ys, weights, strict=True)
    )
    gradients = ag.gradients(total)
    for index, (each, array) in enumerate(zip(variables, arrays, strict=True)):
        way = RNG.normal(size=array.shape)

        def moved(step, index=index, array=array, way=way):
            results = reference(*arrays[:index], array + step * way, *arrays[index + 1 :])
            return sum((y * w).sum() for y, w in zip(results, weights, strict=True))

        slope = (moved(1e-6) - moved(-1e-6)) / 2e-6
        assert (gradients[each].numpy() * way).sum() == pytest.approx(slope, rel=1e-5, abs=1e-6)
    for y, value in zip(ys, expected, strict=True):
        np.testing.assert_allclose(y.numpy(), value, rtol=1e-6, atol=1e-7)


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def test_arithmetic():
    def common(a, b):
        return [2 - a * b, 1 / (2 + a**2), abs(a) ** 1.7, -a @ b, b @ a.T, (a > b) * a, a.max(0)]

    def ours(a, b):
        functions = [ag.maximum(a, b), ag.clip(a, -0.5, 0.5), ag.leakyrelu(a, 0.2), ag.elu(a, 2)]
        return [*common(a, b), *functions, ag.softmax(a, 0), ag.log_softmax(a), ag.add_bias(a, b)]

    def reference(a, b):
        functions = [np.maximum(a, b), a.clip(-0.5, 0.5), np.where(a > 0, a, 0.2 * a)]
        functions.append(np.where(a > 0, a, 2 * np.expm1(a)))
        return [*common(a, b), *functions, softmax(a, 0), np.log(softmax(a, 1)), a + b]

    check(ours, reference, variable(3, 4), variable(4))


UNARY = {
    **{name: getattr(np, name) for name in ["sign", "square", "floor", "ceil", "reciprocal"]},
    **{name: getattr(np, name) for name in ["exp", "sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ["sin", "cos", "tan"]},
    "erf": (erf := np.vectorize(math.erf)),
    "gelu": lambda x: x * (1 + erf(x / 2**0.5)) / 2,
    "silu": lambda x: x * sigmoid(x),
    "selu": lambda x: 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * np.expm1(x)),
    "softplus": lambda x: np.logaddexp(x, 0),
    "softsign": lambda x: x / (1 + abs(x)),
}


def test_unary_functions():
    check(
        lambda x: [*(getattr(ag, name)(x) for name in UNARY), ag.sqrt(1 + x), ag.log(1 + x)],
        lambda x: [*(function(x) for function in UNARY.values()), np.sqrt(1 + x), np.log1p(x)],
        variable(7).copy_from_numpy(np.linspace(-0.9, 0.8, 7)),
    )


def test_an_array_keeps_its_precision_beside_float64():
    x, a = variable(2, 2).set_value(1), np.full((2, 2), 0.1)
    ys = [x * a, a @ x / 2, ag.cat([a, x])[:2], ag.gradients(x, a)[x], 1 - ag.l1_loss(x, a)]
    np.testing.assert_allclose(ag.stack([ag.expand(y, (2, 2)) for y in ys]), 0.1, rtol=1e-12)


@pytest.mark.parametrize(
    "unchanged", [ag.dropout, ag.squeeze, ag.clip, lambda x: x.astype("d"), lambda x: x.sum(())]
)
def test_adding_to_a_result_leaves_its_input_alone(unchanged):
    x = variable(2).set_value(1)
    with ag.eval_mode():
        y = unchanged(x)
        y += x
    assert (x.tolist(), y.tolist()) == ([1, 1], [2, 2])


def test_indexing_and_shapes():
    def common(x):
        picks = [x[1], x[-1, :, 2], x[:, 1:-1], x[..., ::-2], x[None, -2:], x[[2, 0, 2]]]
        joint = [x[[0, 1], [-1, 2]], x[:, [0, 1], [4, 2]], x[0, :, [1, 2]]]
        return [*picks, *joint, x.reshape(12, 5), x.reshape((3, -1)), x.transpose(2, 0, 1)]

    check(
        lambda x: [*common(x), ag.cat([x, x], 1), ag.tile(x, (1, 2, 1)), *ag.split(x, 1, [1, 3])],
        lambda x: [*common(x), np.hstack([x, x]), np.tile(x, (1, 2, 1)), x[:, :1], x[:, 1:]],
        variable(3, 4, 5),
    )


def test_losses():
    labels = np.array([2, 0, 3])
    hot = np.eye(4, dtype=np.float32)[labels]

    def ours(x):
        classes = [ag.softmax_cross_entropy(x, t) for t in (labels, hot)]
        binary = [ag.sigmoid_cross_entropy(x, hot), ag.binary_cross_entropy(ag.sigmoid(x), hot)]
        return [*classes, ag.cross_entropy(ag.softmax(x), labels), *binary, ag.mse_loss(x, hot)]

    def reference(x):
        classes = -(hot * np.log(softmax(x, 1))).sum() / 3
        binary = -np.log(np.where(hot, sigmoid(x), 1 - sigmoid(x))).mean()
        return [classes] * 3 + [binary] * 2 + [((x - hot) ** 2).mean()]

    check(ours, reference, variable(3, 4))


def test_images():
    def ours(x, w, scale, bias):
        statistics = [ag.Tensor(3, dtype="float64") for _ in range(2)]
        y = ag.batch_norm(ag.conv2d(x, w, padding=1), scale, bias, *statistics)
        return [ag.max_pool2d(y, 2), ag.avg_pool2d(y, 2)]

    def reference(x, w, scale, bias):
        padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))
        y = np.einsum("nchwij,ocij->nhwo", windows, w)
        y = (y - y.mean((0, 1, 2))) / np.sqrt(y.var((0, 1, 2)) + 1e-5) * scale + bias
        y = y.transpose(0, 3, 1, 2).reshape(2, 3, 2, 2, 2, 2)
        return [y.max((3, 5)), y.mean((3, 5))]

    check(ours, reference, variable(2, 2, 4, 4), variable(3, 2, 3, 3), variable(3), variable(3))


def windows(x, size, stride, padding, fill=0):
    padded = np.pad(x, [(0, 0)] * 2 + [(padding, padding)] * 2, constant_values=fill)
    return np.lib.stride_tricks.sliding_window_view(padded, size, (2, 3))[:, :, ::stride, ::stride]


def test_image_layers():
    conv, x = ag.Conv2d(4, 6, (3, 2), 2, 1, group=2), variable(2, 4, 7, 6)
    conv.W, conv.b = variable(*conv.W.shape), variable(6)

    def reference(x, w, b):
        groups = zip(np.split(windows(x, (3, 2), 2, 1), 2, 1), np.split(w, 2), strict=True)
        y = np.hstack([np.einsum("nchwij,ocij->nohw", *each) for each in groups]) + b[:, None, None]
        return windows(y, (3, 3), 1, 1, -np.inf).max((4, 5)), windows(y, (2, 2), 2, 1).mean((4, 5))

    pools = ag.MaxPool2d(3, 1, 1), ag.AvgPool2d(2, padding=1)
    check(lambda *_: [pool(conv(x)) for pool in pools], reference, x, conv.W, conv.b)


def lstm_pass(x, h, c, wx, wh, bx, bh):
    ys = []
    for row in x:
        i, f, g, o = np.split(row @ wx + bx + h @ wh + bh, 4, axis=1)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        ys.append(h := sigmoid(o) * np.tanh(c))
    return np.stack(ys), h, c


def gru_pass(x, h, wx, wh, bx, bh):
    ys = []
    for row in x:
        (xr, xz, xn), (hr, hz, hn) = (np.split(g, 3, axis=1) for g in (row @ wx + bx, h @ wh + bh))
        r, z = sigmoid(xr + hr), sigmoid(xz + hz)
        ys.append(h := (1 - z) * np.tanh(xn + r * hn) + z * h)
    return np.stack(ys), h


def recurrence(one_pass, directions, x, states, weights):
    """PyTorch's stack. `states` and `weights` have an item for each layer and direction."""
    last = []
    for layer in range(0, len(weights), directions):
        outputs = []
        for index, way in zip(range(layer, layer + directions), (1, -1), strict=False):
            ys, *ends = one_pass(x[::way], *states[index], *weights[index])
            outputs.append(ys[::way])
            last.append(ends)
        x = np.concatenate(outputs, axis=2)
    return x, *(last[0] if len(last) == 1 else np.stack(last, axis=1))


@pytest.mark.parametrize(
    ("kind", "layers", "directions", "batch_first", "has_state"),
    [
        (ag.LSTM, 1, 1, False, True),
        (ag.LSTM, 2, 1, False, True),
        (ag.LSTM, 1, 2, True, False),
        (ag.GRU, 1, 1, False, True),
        (ag.GRU, 2, 2, True, True),
    ],
)
def test_recurrent_layers(kind, layers, directions, batch_first, has_state):
    layer = kind(3, num_layers=layers, bidirectional=directions == 2, batch_first=batch_first)
    one_pass, count = (lstm_pass, 2) if kind is ag.LSTM else (gru_pass, 1)
    passes, order = layers * directions, (1, 0, 2) if batch_first else (0, 1, 2)
    x = variable(2, 5, 4) if batch_first else variable(5, 2, 4)
    shape = (2, 3) if passes == 1 else (passes, 2, 3)
    first = [variable(*shape) for _ in range(count * has_state)]
    layer.init_params(x)

    def reference(x, *rest):
        states = np.reshape(rest[: len(first)] or np.zeros((count, *shape)), (count, passes, 2, 3))
        weights = [rest[len(first) + index :: passes] for index in range(passes)]
        ys, *last = recurrence(
            one_pass, directions, x.transpose(order), states.swapaxes(0, 1), weights
        )
        return ys.transpose(order), *last

    state = (first or None) if kind is ag.LSTM else first[0]
    check(lambda *_: layer(x, state), reference, x, *first, *layer.get_params().values())


def test_a_recurrent_layer_takes_a_list_of_steps():
    gru, x = ag.GRU(4, 3, bidirectional=True), RNG.normal(size=(3, 2, 4)).astype("f")
    (steps, last), (whole, expected) = gru([ag.from_numpy(row) for row in x]), gru(x)
    np.testing.assert_allclose(ag.stack(steps).numpy(), whole.numpy(), rtol=1e-6)
    np.testing.assert_allclose(last.numpy(), expected.numpy(), rtol=1e-6)


class Scaled(ag.Operation):
    """Its gradient is not its derivative."""

    def __init__(self, factor):
        self.factor = factor

    def forward(self, x, y):
        self.y = y
        return ag.floor(x) + y

    def backward(self, dy):
        return dy * self.y * self.factor, None


class Cube(ag.NumpyOperation):
    def forward(self, x):
        self.x = x
        return np.power(x, 3)

    def backward(self, dy):
        return 3 * self.x**2 * dy


def test_an_operation_has_its_own_gradient():
    x, y = variable(2, 3), variable(2, 3)
    for factor in (2, 5):
        (z,) = (operation := Scaled(factor))(x, y)
        assert z.creator is operation
        assert isinstance(operation.src[0][0], ag.Dummy)
        gradients = ag.gradients((3 * z).sum())
        np.testing.assert_allclose(gradients[x].numpy(), 3 * factor * y.numpy())
        assert not gradients[y].numpy().any()
        np.testing.assert_allclose(z.numpy(), np.floor(x.numpy()) + y.numpy())


def test_each_use_of_a_numpy_operation_keeps_its_own_values():
    cube = Cube()
    check(lambda x: cube(ag.sin(cube(x)[0])), lambda x: [np.sin(x**3) ** 3], variable(2, 3))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: x @ x, ValueError, r"\(2, 3\) and \(2, 3\) do not fit"),
        (lambda x: x + x.T, ValueError, "do not broadcast"),
        (lambda x: x.reshape(4, -1), ValueError, "cannot take the shape"),
        (lambda x: x[..., np.array([True, False])], IndexError, "mask of size 2 .* of size 3"),
        (lambda x: x[2], IndexError, "index 2 is out of range"),
        (lambda x: ag.softmax_cross_entropy(x, np.array([0, 3])), IndexError, "class 3"),
        (lambda x: ag.mse_loss(x, np.zeros(3)), ValueError, "the target must have the shape"),
        (lambda x: ag.Linear(4, 2)(x), ValueError, "the input has the shape"),
        (lambda x: ag.backward(x * 2), ValueError, "one number"),
        (lambda x: ag.backward(x.detach().sum()), RuntimeError, "no tensor with stores_grad"),
    ],
)
def test_a_mistake_is_reported_by_its_call(call, error, message):
    with pytest.raises(error, match=message):
        call(variable(2, 3))


@pytest.mark.parametrize("integer", [int, np.int64])
def test_an_integer_beyond_the_tensors_type_does_not_wrap(integer):
    x = ag.Tensor(data=np.uint8([10, 100]))
    assert (x < integer(300)).tolist() == ag.less(integer(-1), x).tolist() == [True, True]
    assert (ag.Tensor(data=np.int32([0])) == integer(2**32)).tolist() == [False]
    assert (x + integer(1)).dtype == np.uint8
    for call in (x.__add__, x.__rmul__, x.set_value, lambda n: ag.maximum(x, n)):
        with pytest.raises(OverflowError, match="300"):
            call(integer(300))
