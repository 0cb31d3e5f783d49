"""Compiled operators, given indices, lengths, counts and divisors that they cannot use."""

from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np
import pytest
from onnx import helper

from allocators import fail_each_allocation
from c_interface import Array, EntryInfo, Failure, Instance, Model, TensorInfo, copy_of, fails
from caffe2_nets import Net, declare_like, op
from onnx_graph import Graph, assert_results, floats, ints, normal, parse

MS = "com.microsoft."


class Spoilable:
    """An input that is good, until its last element is one of `bad` or an extreme of its type."""

    def __init__(self, good: Any, *bad: int, dtype: str = "i8") -> None:
        self.good = np.array(good, dtype)
        self.bad = [*bad, np.iinfo(dtype).min, np.iinfo(dtype).max]
        if dtype == "i8":
            self.bad.append(2**32 + int(self.good.flat[-1]))


def wrapped(good: Any, size: int, dtype: str = "i8") -> Spoilable:
    """Indices that count from the end if they are negative."""
    return Spoilable(good, size, -size - 1, dtype=dtype)


def below(good: Any, limit: int, dtype: str = "i8") -> Spoilable:
    return Spoilable(good, limit, -1, dtype=dtype)


def lengths(*good: int) -> Spoilable:
    """They must add up."""
    return Spoilable(good, good[-1] + 1, -1, dtype="i4")


X, ROW, CUBE, HEADS = normal(3, 4), normal(4), normal(3, 2, 4), normal(1, 2, 3, 4)
ROWS, CODES = normal(2, 4), np.ones((3, 16), ml_dtypes.uint4)

# The operator, its inputs and its attributes.
Case = tuple[str, Sequence[Any], dict[str, Any]]

ONNX: list[Case] = [
    ("Gather", [X, wrapped([0, -3], 3)], {}),
    ("Gather", [X, wrapped(1, 4, "i4")], {"axis": 1}),
    ("GatherElements", [X, wrapped([[0], [3], [1]], 4)], {"axis": 1}),
    ("GatherND", [X, wrapped([[0, 3], [1, 1]], 4)], {}),
    ("GatherND", [CUBE, wrapped([[0], [1], [1]], 2)], {"batch_dims": 1}),
    ("ScatterElements", [X, wrapped([[0, 1, 2, 0], [1, 2, 0, 1]], 3), ROWS], {"reduction": "add"}),
    ("ScatterND", [X, wrapped([[2], [0]], 3), ROWS], {}),
    ("TensorScatter", [CUBE, CUBE[:, :1], below([0, 1, 1], 2)], {}),
    (
        "MaxUnpool",
        [HEADS[:, :1, :1], below([[[[0, 2, 4, 6]]]], 16)],
        {"kernel_shape": [2, 2], "strides": [2, 2]},
    ),
    ("ReverseSequence", [CUBE, below([3, 2], 4)], {}),
    (
        "RNN",
        [CUBE, normal(1, 2, 4), normal(1, 2, 2), None, below([3, 1], 4, "i4")],
        {"hidden_size": 2},
    ),
    ("Attention", [HEADS, HEADS, HEADS, None, None, None, below([2], 4)], {}),
    ("RotaryEmbedding", [HEADS, X[:, :2], X[:, 2:], below([[0, 2, 1]], 3)], {}),
    ("NegativeLogLikelihoodLoss", [X, below([0, 3, 1], 4)], {}),
    ("SoftmaxCrossEntropyLoss", [X, below([0, 9, 1], 4), ROW], {"ignore_index": 9}),
    ("RoiAlign", [HEADS, floats([0, 0, 2, 2]), below([0], 1)], {}),
    ("TopK", [X, below([2], 5)], {"outputs": 2}),
    ("Split", [X, Spoilable([1, 2], 3, -1)], {"outputs": 2}),
    ("Reshape", [X, Spoilable([2, 6], 7, -2)], {}),
    ("Expand", [X, Spoilable([3, 4], 5, -1)], {}),
    ("Tile", [X, Spoilable([1, 2], -1)], {}),
    ("Pad", [ROW, Spoilable([1, 2], -6)], {}),
    ("ConstantOfShape", [Spoilable([2**14, 2], -1, 2**31 - 1)], {}),
    ("OneHot", [ints(0, 1), Spoilable(3, -1), floats(0, 1)], {}),
    ("ai.onnx.ml.ArrayFeatureExtractor", [X, below([3, 0], 4)], {}),
    (MS + "GatherBlockQuantized", [CODES, wrapped([0, -1], 3), normal(3, 1)], {"block_size": 16}),
    (
        MS + "EmbedLayerNormalization",
        [below([[0, 2]], 3, "i4"), None, X, X, None, ROW, ROW],
        {"outputs": 2},
    ),
    (MS + "RotaryEmbedding", [HEADS, below([[0, 2, 1]], 3), X[:, :2], X[:, 2:]], {}),
]

ONE = floats(1)
CAFFE2: list[Case] = [
    ("Gather", [X, wrapped([0, 2], 3)], {}),
    ("BatchGather", [X, below([0, 3], 4, "i4")], {}),
    ("BatchPermutation", [X, below([0, 2, 1], 3, "i4")], {}),
    ("GatherRanges", [ROW, Spoilable([[[1, 2]]], 4, -1, dtype="i4")], {}),
    ("LengthsGather", [X, lengths(1, 2), below([1], 2)], {}),
    ("Scatter", [X, below([[0, 3], [1, 2], [0, 1]], 4), X[:, :2]], {}),
    ("ScatterAssign", [X, below([0, 2], 3), ROWS], {}),
    ("ScatterWeightedSum", [X, ONE, below([0, 2], 3), ROWS, ONE], {}),
    ("SparseToDense", [below([0, 2], 3, "i4"), ROWS, X], {}),
    ("BatchSparseToDense", [lengths(1, 3), below([0, 0, 1, 2], 3), ROW], {"dense_last_dim": 3}),
    ("BatchDenseToSparse", [lengths(1, 0, 1), below([0, 3], 4), X], {}),
    ("OneHot", [below([0, 2], 3), Spoilable([3], -1, 2)], {}),
    ("LabelCrossEntropy", [abs(X), below([0, 3, 1], 4, "i4")], {}),
    ("LengthsSum", [X, lengths(2, 1)], {}),
    ("LengthsMax", [X, lengths(2, 1)], {}),
    ("SparseLengthsWeightedSum", [X, ROW, below([0, 2, 1, 1], 3), lengths(3, 1)], {}),
    ("UnsortedSegmentSum", [X, below([1, 0, 1], 2, "i4")], {"num_segments": 2}),
    ("SparseAdagrad", [X, abs(X), below([0, 2], 3), ROWS, ONE], {}),
    ("PackSegments", [lengths(2, 1), X], {}),
    ("UnpackSegments", [below([2, 0, 1], 3, "i4"), CUBE], {}),
    ("ReversePackedSegs", [CUBE, below([3, 1], 4, "i4")], {}),
    ("LengthsPad", [X, lengths(2, 1)], {"target_length": 2}),
    ("LengthsTile", [ROWS, Spoilable([2, 1], -1, dtype="i4")], {}),
    ("LengthsToSegmentIds", [Spoilable([2, 1], -1, dtype="i4")], {}),
    ("LengthsTopK", [ROW, lengths(1, 3)], {"k": 2}),
    ("RemovePadding", [CUBE.reshape(6, 4), lengths(3, 3)], {}),
    ("ReduceFrontSum", [X, below([3, 0, 1, 2], 4, "i4")], {}),
    ("Split", [X, lengths(1, 2)], {"axis": 0}),
]


def results_of(instance: Instance, inputs: dict[str, Array]) -> list[bytes]:
    model = instance.model
    entry = model.describe("entry", EntryInfo(), 0)
    infos = [model.describe("input", TensorInfo(), b"run", i) for i in range(entry.num_inputs)]
    instance.run_into("run", [inputs[info.name.decode()] for info in infos], [])
    return [copy_of(instance.held(i)).tobytes() for i in range(entry.num_results)]


def assert_each_is_refused(library: Any, spoilable: dict[str, Spoilable], **others: Array) -> None:
    """An input's name ends in its operator's. The next call must be as good as the first."""
    instance = Model(library.path).instance()
    good = others | {name: given.good for name, given in spoilable.items()}
    expected, missed = results_of(instance, good), []
    for name, given in spoilable.items():
        for value in given.bad:
            spoilt = given.good.copy()
            spoilt.flat[-1] = value
            try:
                results_of(instance, good | {name: spoilt})
                missed.append(f"{name} takes {value}")
            except Failure as failure:
                if f"{name.split('.')[-1]}): " not in str(failure):
                    missed.append(f"{name} at {value}: {failure}")
            assert results_of(instance, good) == expected
    assert not missed, "\n".join(missed)


def test_onnx_operators(doppio: Any) -> None:
    g, spoilable = Graph(opset=24), {}

    def operand(kind: str, given: Any) -> Any:
        if not isinstance(given, Spoilable):
            return given
        name = f"{len(spoilable)}.{kind}"
        spoilable[name] = given
        return g.given(name, *given.good.shape, dtype=given.good.dtype)

    for kind, inputs, attributes in ONNX:
        g.op(kind, *(operand(kind, given) for given in inputs), **attributes)
    assert_each_is_refused(doppio.compile(g.model()), spoilable)


def test_caffe2_operators(doppio: Any) -> None:
    operators, spoilable, others = [], {}, {}
    for number, (kind, inputs, arguments) in enumerate(CAFFE2):
        names = [f"{number}.{i}.{kind}" for i in range(len(inputs))]
        for name, given in zip(names, inputs, strict=True):
            (spoilable if isinstance(given, Spoilable) else others)[name] = given
        count = 2 if kind in ("GatherRanges", "LengthsTopK", "SparseAdagrad", "Split") else 1
        results = " ".join(f"y{number}.{i}" for i in range(count))
        operators.append(op(kind, " ".join(names), results, **arguments))
    arrays = others | {name: given.good for name, given in spoilable.items()}
    library = doppio.compile(Net(*operators).text(), *declare_like(arrays))
    assert_each_is_refused(library, spoilable, **others)


INTEGERS = ["int8", "int32", "int64", "uint8", "uint64"]


def test_integer_divisions_and_conversions_do_not_trap(doppio: Any) -> None:
    """The least integer over -1 wraps, a float saturates, and NaN gives 0."""
    g, inputs, wanted = Graph(), {"x": floats(np.nan, np.inf, -np.inf, 1e30, -1e30)}, {}
    g.given("x", "m", dtype="f4")
    for dtype in map(np.dtype, INTEGERS):
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        a, b = (g.given(f"{name} {dtype}", "n", dtype=dtype) for name in "ab")
        inputs |= {a: np.full(37, low, dtype), b: np.full(37, -1).astype(dtype)}
        wanted[g.op("Div", a, b)] = inputs[a]
        wanted[g.op("Mod", a, b)] = wanted[g.op("Mod", a, b, fmod=1)] = np.zeros(37, dtype)
        cast = g.op("Cast", "x", to=helper.np_dtype_to_tensor_dtype(dtype))
        wanted[cast] = np.array([0, high, low, high, low], dtype)
    library = doppio.compile(g.model())
    assert_results(library.run(inputs), wanted)
    for name in (f"b {dtype}" for dtype in INTEGERS):
        divisors = inputs[name].copy()
        divisors[-1] = 0
        assert "an integer is divided by zero" in library.fails(inputs | {name: divisors})


# It can fail in each of its loop's turns, and data decides a size.
LEARNER = """(int64[n] ids, int64[n] divisors, int64 count) => (loss)
    <float[3] table = {1, 2, 3}, float[3] scales = {1, -1, 2}> {
  quotients = Div (ids, divisors)
  is_used = Cast <to = 9> (quotients)
  chosen = Compress (ids, is_used)
  picked = Gather (table, chosen)
  last = Loop (count, , picked) <body = turn (int64 t, bool go, float[] x) => (bool on, float[] y) {
    on = Identity (go)
    scale = Gather (scales, t)
    y = Mul (x, scale)
  }>
  loss = ReduceSumSquare <keepdims = 0> (last)
}"""


@pytest.fixture
def learner(doppio: Any) -> Model:
    return Model(doppio.compile(parse(LEARNER), "--loss=loss", "--optimizer=adam").path)


def state_of(instance: Instance) -> dict[bytes, bytes]:
    return {name: array.tobytes() for name, array in instance.state().items()}


def test_failed_steps_leave_no_trace_in_training(learner: Model) -> None:
    good = ids, ones, count = ints(1, 2), ints(1, 1), np.array(3)
    undisturbed, instance = learner.instance(), learner.instance()
    for inputs, message in [
        ((ints(1, 3), ones, count), "(Gather): an index is out of range"),
        ((ids, ints(1, 0), count), "(Div): an integer is divided by zero"),
        ((ids, ones, np.array(4)), "(Gather): the index"),
        ((ids, ones[:1], count), "input 'divisors' has n = 1"),
    ]:
        with fails(message):
            instance.run("train", *inputs)
        assert instance.run("train", *good) == undisturbed.run("train", *good)
        assert state_of(instance) == state_of(undisturbed)

    def life(options: dict[str, Any], attempt: Any) -> object:
        instance = attempt(learner.instance, **options)
        for size in [2, 50]:
            many = np.ones(2 * size, "i8")[::2]
            attempt(instance.run, "train", many, many, count)
        return state_of(instance)

    assert fail_each_allocation(life) >= 10
