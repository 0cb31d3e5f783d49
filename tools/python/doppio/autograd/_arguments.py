"""Checks and conversions of what callers pass."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ._graph import FLOAT, Array, DType, Shape, leaf
from ._tensor import Tensor, wrap

TensorLike: TypeAlias = Tensor | Array | float
Axes: TypeAlias = int | Sequence[int] | None
Pair: TypeAlias = int | Sequence[int]


def as_tensor(x: TensorLike, beside: object = None) -> Tensor:
    """An array of float64 keeps its precision `beside` that type, or a tensor of it."""
    if isinstance(x, Tensor):
        return x
    dtype = beside._node.dtype if isinstance(beside, Tensor) else beside
    wide = isinstance(dtype, np.dtype) and dtype.char == np.asarray(x).dtype.char == "d"
    return Tensor(data=x, dtype=np.float64 if wide else None, requires_grad=False)


def as_floats(x: TensorLike, function: str, beside: object = None) -> Tensor:
    x = x if isinstance(x, Tensor) else as_tensor(x, beside)
    if x._node.dtype.kind != "f":
        raise TypeError(f"{function} needs floats, but got {x.dtype}; convert them with astype")
    return x


def as_integers(x: TensorLike | Sequence[int], what: str) -> Tensor:
    x = x if isinstance(x, Tensor) else Tensor(data=x, requires_grad=False)
    if x._node.dtype.kind not in "iu":
        raise TypeError(f"{what} must be integers, but are {x.dtype}")
    return x


def as_tuple(results: Any) -> tuple[Any, ...]:
    return tuple(results) if isinstance(results, tuple | list) else (results,)


def scalar(value: Any, dtype: DType = FLOAT) -> Tensor:
    """A number is an input of the program, so another number needs no other program."""
    # NumPy refuses a Python integer that does not fit the type, but wraps one of its own.
    value = int(value) if isinstance(value, np.integer) else value
    return wrap(leaf(np.array(value, dtype)), False)


def weights_for(x: Tensor, function: str, *tensors: Tensor) -> None:
    """Checks that the tensors have the type of `x`, and notes that they hold no batch."""
    for tensor in tensors:
        node = tensor._node
        if node.dtype != x._node.dtype:
            raise TypeError(f"{function}: the input is {x.dtype}, but the weights are {node.dtype}")
        node.fixed = True


def expect_shape(x: Tensor, shape: Shape, what: str) -> None:
    if x._node.shape != shape:
        raise ValueError(f"{what} must have the shape {shape}, but has {x.shape}")


def axis_of(axis: int, rank: int) -> int:
    axis = operator.index(axis)
    if not -rank <= axis < rank:
        raise ValueError(f"the axis {axis} is out of range for a tensor of rank {rank}")
    return axis % rank


def axes_of(axes: Axes, rank: int) -> tuple[int, ...]:
    """Sorted. `None` means all."""
    if axes is None:
        return tuple(range(rank))
    found = sorted(axis_of(axis, rank) for axis in (axes if isinstance(axes, Iterable) else [axes]))
    if len(set(found)) < len(found):
        raise ValueError(f"the axes {axes} name an axis twice")
    return tuple(found)


def pair_of(value: Pair, least: int, what: str) -> tuple[int, int]:
    sizes = tuple(map(operator.index, value if isinstance(value, Iterable) else (value, value)))
    if len(sizes) != 2 or min(sizes) < least:
        raise ValueError(f"{what} must be one or two integers of at least {least}, not {value}")
    return sizes[0], sizes[1]


def broadcast(a: Shape, b: Shape) -> Shape:
    if a == b or not b or a[-len(b) :] == b:
        return a
    if not a:
        return b
    try:
        return np.broadcast_shapes(a, b)
    except ValueError:
        raise ValueError(f"the shapes {a} and {b} do not broadcast") from None
