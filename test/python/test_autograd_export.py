"""An exported model does at every size what it does in Python, or the export refuses it."""

import itertools
import sys

import numpy as np
import pytest

from doppio import autograd as ag

OPEN = {0: "batch", 1: "seq"}


def counting(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


@pytest.mark.parametrize("step", [None, 2, -1, -3])
def test_slices_keep_their_bounds(tmp_path, step):
    bounds = itertools.product([None, 1, 6, -2, -8], [None, 3, 16, sys.maxsize, -1, -8])
    slices = [slice(*each, step) for each in bounds]

    def model(x):
        return [*(x[:, each] for each in slices), x[:16], x[-1, -1]]

    exported = ag.export(model, tmp_path / "net.so", counting(2, 3), dynamic_axes=OPEN)
    for shape in [(1, 1), (2, 3), (3, 7), (20, 21)]:
        x = counting(*shape)
        for ours, expected in zip(exported(x), model(x), strict=True):
            np.testing.assert_array_equal(ours, expected, strict=True)


def test_sizes_that_are_one_or_equal_in_the_example_decide_nothing(tmp_path):
    def model(x, y):
        batch, seq, _ = x.shape
        rows = x.reshape(batch * seq, 4)
        return x + y, ag.maximum(x, y), rows, x.reshape(batch, seq, 2, 2)[..., ::-1, 1:]

    axes = [OPEN, {0: "batch"}]
    exported = ag.export(model, tmp_path / "net.so", *[counting(1, 1, 4)] * 2, dynamic_axes=axes)
    for batch, seq in [(1, 1), (1, 3), (3, 1), (2, 5)]:
        x, y = counting(batch, seq, 4), 2 * counting(batch, 1, 4)
        for ours, expected in zip(exported(x, y), model(ag.Tensor(data=x), y), strict=True):
            np.testing.assert_array_equal(ours, expected.numpy(), strict=True)


def test_a_model_need_not_take_every_size(tmp_path):
    exported = ag.export(lambda x: x[3], tmp_path / "net.so", counting(4, 2))
    assert exported(counting(9, 2)).tolist() == [6, 7]


@pytest.mark.parametrize(
    ("model", "shape", "message"),
    [
        (lambda x: x[: len(x) // 2], (2, 3), "depend on batch"),
        (lambda x: x / min(len(x), 2), (2, 3), "depend on batch"),
        (lambda x: x * 2 if x.shape[1] > 500 else x, (2, 3), "depend on .*seq"),
        (lambda x: x.reshape(x.shape[::-1]), (4, 4), "depend on batch"),
        (lambda x: x.sum() + ag.Tensor(data=[1, 2])[: len(x)].sum(), (2, 3), "depend on batch"),
        (lambda x: ag.squeeze(x).sum(0), (2, 3), "give squeeze its axes"),
        (lambda x: ag.squeeze(x, 0), (1, 3), "fails at another batch"),
        (lambda x: x + np.ones((5, 1), "f"), (1, 3), "fails at another batch"),
        (lambda x: ag.split(x, 1, 2), (2, 4), "fails at another .*seq"),
        (lambda x: x[np.array([True, False])], (2, 3), "a mask of size 2"),
    ],
)
def test_a_decision_from_an_open_size_is_refused(tmp_path, model, shape, message):
    with pytest.raises(ValueError, match=message):
        ag.export(model, tmp_path / "net.so", counting(*shape), dynamic_axes=OPEN)


@pytest.mark.parametrize(
    ("model", "message"),
    [(lambda x: x[x > 0], "a boolean mask"), (lambda x: x * x.sum().item(), "no value to read")],
)
def test_reading_an_input_is_refused(tmp_path, model, message):
    with pytest.raises(RuntimeError, match=message) as caught:
        ag.export(model, tmp_path / "net.so", counting(2, 3))
    assert message in repr(caught.value)
