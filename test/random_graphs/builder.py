"""The state of a net while motifs add to it, and the random choices that they share."""

import functools
import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar

import numpy as np
import onnx

from random_graphs import sizes
from random_graphs.graph import (
    BOOL,
    I64,
    OPSET,
    Array,
    Arrays,
    Node,
    Type,
    Value,
    kind_of,
    schema_name,
)
from random_graphs.sizes import CALLS, Shape, Size, Varying, is_fixed, least, most, product

T = TypeVar("T")
# A list is a constant of i64, and a number one of the first input's type.
Operand: TypeAlias = Value | Array | list[int] | float | None
Motif: TypeAlias = Callable[["Builder"], object]

INTEGERS = [np.dtype(name) for name in ("i8", "i8", "i4", "i4", "i2", "i1", "u1", "u2", "u4")]
# Where kernels change their way: vectors and register tiles, tasks of a transpose (32), blocks of
# queries (48, 64), slabs (72, 96, 192, 256), blocks of turns (128) and of a sum (256), long rows.
EDGES = [8, 16, 24, 32, 48, 64, 72, 96, 128, 192, 256, 288, 512, 768, 1024, 4096, 8192, 16384]
MOST_AXES = 6


class Unfit(Exception):
    """A motif's choices do not go together. What it has added is taken back."""


def require(condition: object) -> None:
    if not condition:
        raise Unfit


@functools.cache
def accepts(operator: str, dtype: Type) -> bool:
    schema = onnx.defs.get_schema(operator, OPSET)
    allowed = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    return schema_name(dtype) in allowed[schema.inputs[0].type_str]


class Builder:
    def __init__(
        self,
        draws: random.Random,
        motifs: Sequence[Motif],
        floats: Sequence[Type],
        most_elements: int,
        is_smooth: bool,
    ) -> None:
        """`floats` starts with the usual type. A smooth net's inputs lie on no kink."""
        self.random, self.motifs, self.floats = draws, motifs, floats
        self.most_elements, self.is_smooth = most_elements, is_smooth
        self.is_large = most_elements > 10_000
        self.arrays = np.random.default_rng(draws.getrandbits(64))
        self.numbers = itertools.count()
        self.inputs: list[Value] = []
        self.constants: Arrays = {}
        self.feeds: list[Arrays] = [{} for _ in range(CALLS)]
        self.nodes: list[Node] = []
        # What a motif may build on, oldest first.
        self.pool: list[Value] = []
        self.depth = 0
        self.symbols = [self._symbol() for _ in range(self.choose(0, 0, 1, 1, 2, 3))]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def choose(self, *options: T) -> T:
        require(options)
        return self.random.choice(options)

    def between(self, low: int, high: int) -> int:
        require(low <= high)
        return self.random.randint(low, high)

    def some(self, options: Sequence[T], fewest: int = 1) -> list[T]:
        return self.random.sample(options, self.between(fewest, len(options)))

    def spell(self, axis: int, rank: int) -> int:
        """An axis, counted from either end."""
        return axis - rank if self.chance(0.4) else axis

    def fixed_size(self, limit: int = 1 << 20) -> int:
        if self.is_large and self.chance(0.6):
            edge = self.choose(*(edge for edge in EDGES if edge <= max(limit, EDGES[0])))
            return edge + self.choose(-1, 0, 0, 1, 1, 3, self.between(-7, edge // 2))
        return self.choose(1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 11, 13, 16, 17, 19, 25, 33)

    def _symbol(self) -> Size:
        values = [self.choose(0, 1, 1, self.fixed_size()), *map(self.fixed_size, (40, 300))]
        self.random.shuffle(values)
        return sizes.size_of(values)

    def size(self, limit: int = 1 << 20) -> Size:
        if self.symbols and self.chance(0.35):
            return self.choose(*self.symbols)
        return 0 if self.chance(0.015) else self.fixed_size(limit)

    def shape(self, rank: int) -> Shape:
        shape: list[Size] = []
        while len(shape) < rank:
            room = self.most_elements // max(most(product(shape)), 1)
            size = self.size(room)
            shape.append(size if most(size) <= room else self.between(1, min(room, 3)))
        self.random.shuffle(shape)
        return tuple(shape)

    def dtype(self, kinds: str) -> Type:
        if "f" in kinds and (kinds == "f" or self.chance(0.75)):
            return self.floats[0] if self.chance(0.8) else self.choose(*self.floats)
        return self.choose(*(each for each in [*INTEGERS, BOOL, BOOL] if each.kind in kinds))

    def data(self, dtype: Type, shape: Sequence[int], scale: float = 1) -> Array:
        if dtype == BOOL:
            return np.asarray(self.arrays.random(shape) < 0.5)
        if kind_of(dtype) != "f":
            high = self.choose(3, 9, 100)
            return np.asarray(self.arrays.integers(-high * (dtype.kind == "i"), high, shape), dtype)
        numbers = self.arrays.standard_normal(shape)
        # Halves make ties and zeros.
        if not self.is_smooth and self.chance(0.15):
            numbers = np.round(2 * numbers) / 2
        return np.asarray(numbers * scale).astype(dtype)

    def value(self, dtype: Type, shape: Sequence[Size], has_shape: bool = True) -> Value:
        require(len(shape) <= MOST_AXES and all(least(size) >= 0 for size in shape))
        require(most(product(shape)) <= 4 * self.most_elements)
        return Value(f"v{next(self.numbers)}", dtype, tuple(shape), has_shape)

    def constant(self, array: Array) -> Value:
        value = self.value(array.dtype, array.shape)
        self.constants[value.name] = array
        return value

    def given(self, dtype: Type, shape: Shape, make: Callable[[int], Any]) -> Value:
        """An input that holds `make(call)`."""
        value = self.value(dtype, shape)
        self.inputs.append(value)
        for call, feed in enumerate(self.feeds):
            feed[value.name] = np.asarray(make(call), dtype).reshape(sizes.in_call(shape, call))
        return value

    def input(self, dtype: Type, shape: Shape, scale: float = 1) -> Value:
        x = self.given(dtype, shape, lambda at: self.data(dtype, sizes.in_call(shape, at), scale))
        self.pool.append(x)
        return x

    def shaped(self, dtype: Type, shape: Shape) -> Value:
        """A value of this type: one that is there, a reshaped one, or a new input."""
        same = [x for x in self.pool if x.dtype == dtype and x.shape == shape]
        return self.choose(*same) if same and self.chance(0.7) else self.input(dtype, shape)

    def weight(self, dtype: Type, shape: Shape, terms: Size = 1) -> Value:
        """Mostly a constant, scaled so that a sum of `terms` products with it is about 1."""
        scale = max(most(terms), 1) ** -0.5
        if not is_fixed(shape) or self.chance(0.6 if self.is_smooth else 0.25):
            return self.input(dtype, shape, scale)
        require(most(product(shape)) <= 4 * self.most_elements)
        return self.constant(self.data(dtype, sizes.in_call(shape, 0), scale))

    def pick(
        self,
        kinds: str = "fiub",
        ranks: Sequence[int] = (0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5),
        operator: str = "Identity",
    ) -> Value:
        """Mostly a recent value, so that chains form, and else any other, so that they share."""
        fitting = [
            x
            for x in self.pool
            if x.kind in kinds and x.rank in ranks and accepts(operator, x.dtype)
        ]
        if fitting and self.chance(0.95):
            return fitting[-1] if self.chance(0.65) else self.choose(*fitting)
        dtype = self.dtype(kinds)
        require(accepts(operator, dtype))
        shape = self.shape(self.choose(*ranks))
        if is_fixed(shape) and self.chance(0.05):
            return self.weight(dtype, shape)
        return self.input(dtype, shape)

    def partner(self, x: Value, dtype: Type | None = None, may_grow: bool = True) -> Value:
        """A value that broadcasts with `x`."""
        dtype = dtype or x.dtype

        def vary(size: Size) -> Size:
            if size == 1 and may_grow and self.chance(0.3):
                return self.size(8)
            if isinstance(size, Varying) and may_grow and self.chance(0.15):
                return sizes.size_of(self.choose(1, each) for each in size.values)
            return self.choose(size, 1)

        shape = x.shape
        if self.chance(0.5):
            shape = tuple(map(vary, shape[self.choose(0, self.between(0, x.rank)) :]))
        if may_grow and len(shape) == x.rank and self.chance(0.05):
            shape = (self.size(8), *shape)
        return self.shaped(dtype, shape) if self.chance(0.6) else self.weight(dtype, shape)

    def node(
        self, operator: str, inputs: Sequence[Operand], outputs: Sequence[Value], **attributes: Any
    ) -> None:
        """An attribute that is None is left out."""
        values: list[Value | None] = []
        for each in inputs:
            if isinstance(each, int | float):
                each = np.array(each, next(filter(None, values)).dtype)
            elif isinstance(each, list):
                each = np.array(each, I64)
            values.append(self.constant(each) if isinstance(each, np.ndarray) else each)
        while values and values[-1] is None:
            values.pop()
        settings = {key: setting for key, setting in attributes.items() if setting is not None}
        self.nodes.append(Node(operator, tuple(values), tuple(outputs), settings))
        self.pool.extend(value for value in outputs if value.has_shape)

    def add(
        self,
        operator: str,
        *inputs: Operand,
        shape: Sequence[Size] | None = None,
        dtype: Type | None = None,
        **attributes: Any,
    ) -> Value:
        """By default the result has the first input's type, and the inputs' broadcast shape."""
        values = [each for each in inputs if isinstance(each, Value)]
        if shape is None:
            shape = sizes.broadcast(*(value.shape for value in values))
        result = self.value(dtype or values[0].dtype, shape)
        self.node(operator, inputs, [result], **attributes)
        return result

    def cast(self, x: Value, dtype: Type) -> Value:
        if x.dtype == dtype:
            return x
        # The standard leaves open what becomes of a float that is out of an integer's range.
        if x.kind == "f" and dtype.kind in "iu":
            x = self.add("Clip", x, -100 * (dtype.kind == "i"), 100)
        return self.add("Cast", x, dtype=dtype, to=dtype)

    def reshape(self, x: Value, shape: Sequence[Size], target: Value | None = None) -> Value:
        spelled = list(shape)
        axis = self.random.randrange(len(shape) or 1)
        others = spelled[:axis] + spelled[axis + 1 :]
        is_inferred = shape and not target and least(product(others)) > 0 and self.chance(0.5)
        if is_inferred:
            spelled[axis] = -1
        allows_zero = 1 if not is_inferred and least(product(shape)) == 0 else None
        return self.add(
            "Reshape", x, target or self.sizes(spelled), shape=shape, allowzero=allows_zero
        )

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        return self.add("Transpose", x, shape=[x.shape[axis] for axis in order], perm=list(order))

    def sizes(self, shape: Sequence[Size]) -> Value:
        """A vector of these numbers: from constants and other values' shapes, or else from data."""
        if is_fixed(shape):
            return self.constant(np.array(shape, I64))
        with self.scratch():
            parts = [self._size(size) for size in shape]
            if len(parts) == 1:
                return parts[0]
            return self.add("Concat", *parts, shape=[len(parts)], axis=0)

    def _size(self, size: Size) -> Value:
        if isinstance(size, int):
            return self.constant(np.array([size], I64))
        axes = [(x, axis) for x in self.pool for axis in range(x.rank)]
        self.random.shuffle(axes)

        def read(x: Value, axis: int) -> Value:
            return self.add("Shape", x, shape=[1], dtype=I64, start=axis, end=axis + 1)

        for x, axis in axes:
            if x.shape[axis] == size:
                return read(x, axis)
        for x, axis in axes:
            factor = most(size) // max(most(x.shape[axis]), 1)
            if x.shape[axis] * factor == size:
                return self.add("Mul", read(x, axis), factor)
            if isinstance(offset := size - x.shape[axis], int):
                return self.add("Add", read(x, axis), offset)
        return self.given(I64, (1,), size.values.__getitem__)

    def scalar(self, size: Size) -> Value:
        if isinstance(size, int):
            return self.constant(np.array(size, I64))
        with self.scratch():
            return self.add("Squeeze", self._size(size), shape=[])

    @contextmanager
    def scratch(self) -> Iterator[None]:
        """Later motifs do not build on the values that are made within."""
        pool = list(self.pool)
        yield
        self.pool = pool

    @contextmanager
    def body(self, *arguments: Value) -> Iterator[list[Node]]:
        """Gives the list to which nodes now go. They may read all values outside."""
        require(self.depth < 3)
        outer, self.nodes = self.nodes, []
        self.depth += 1
        try:
            with self.scratch():
                self.pool.extend(arguments)
                yield self.nodes
        finally:
            self.nodes = outer
            self.depth -= 1

    def grow(self, count: int) -> None:
        """Adds `count` motifs."""
        while count:
            nodes, pool = len(self.nodes), list(self.pool)
            try:
                self.choose(*self.motifs)(self)
                count -= 1
            except Unfit:
                del self.nodes[nodes:]
                self.pool = pool
