"""Functions that reshape, join and repeat tensors."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence

import numpy as np

from ._arguments import Axes, TensorLike, as_tensor, axes_of, axis_of, broadcast
from ._graph import Kind, Node, Shape, kind
from ._record import record
from ._tensor import Tensor, alias
from ._writer import Writer


@functools.lru_cache(maxsize=1024)
def _reshaping(old: Shape, wanted: Shape) -> tuple[Kind, Shape]:
    count, given = math.prod(old), math.prod(size for size in wanted if size != -1)
    shape = tuple(count // given if size == -1 and given else size for size in wanted)
    if wanted.count(-1) > 1 or min(shape, default=0) < 0 or math.prod(shape) != count:
        raise ValueError(f"a tensor of the shape {old} cannot take the shape {wanted}")
    if count == 0:
        raise ValueError(f"a tensor of the shape {old} has no elements to reshape")
    # The operator must not name the batch's size. So leading sizes that stay are 0, which copies
    # them, and the first that changes is -1.
    kept = 0
    while kept < min(len(old), len(shape)) and old[kept] == shape[kept] and wanted[kept] != -1:
        kept += 1
    rest = list(wanted[kept:])
    if kept == 0 and -1 not in rest:
        changed = next((axis for axis, size in enumerate(rest) if size != 1), None)
        if changed is not None:
            rest[changed] = -1
    return kind("Reshape", shape=(0,) * kept + tuple(rest)), shape


def reshapes_alike(what: Kind, node: Node) -> bool:
    """Whether both are reshapes, and `what` would give the node's input the node's shape."""
    if not what.emit == node.kind.emit == "Reshape" or len(what.settings["shape"]) != len(
        node.shape
    ):
        return False
    old = node.inputs[0].shape
    return all(
        size == -1 or (size or old[axis]) == node.shape[axis]
        for axis, size in enumerate(what.settings["shape"])
    )


def reshape(x: TensorLike, shape: Sequence[int]) -> Tensor:
    """One size may be -1, and takes what is left."""
    x = as_tensor(x)
    what, result = _reshaping(x.shape, tuple(map(operator.index, shape)))
    return record(what, (x,), result, x.dtype) if result else squeeze(x)


def flatten(x: TensorLike, axis: int = 1) -> Tensor:
    """A matrix, whose rows are the positions along the axes before `axis`."""
    x = as_tensor(x)
    axis = axis if axis == x.ndim else axis_of(axis, x.ndim)
    shape = (math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))
    return record(kind("Flatten", axis=axis), (x,), shape, x.dtype)


def transpose(x: TensorLike, axes: Sequence[int] | None = None) -> Tensor:
    """By default it reverses the axes."""
    x = as_tensor(x)
    order = tuple(range(x.ndim)[::-1] if axes is None else (axis_of(a, x.ndim) for a in axes))
    if sorted(order) != list(range(x.ndim)):
        raise ValueError(f"{axes} is not an order of the axes of a tensor of the shape {x.shape}")
    shape = tuple(x.shape[axis] for axis in order)
    return record(kind("Transpose", axes=order), (x,), shape, x.dtype)


def squeeze(x: TensorLike, axis: Axes = None) -> Tensor:
    """By default it drops every axis of size 1."""
    x = as_tensor(x)
    ones = [index for index, size in enumerate(x.shape) if size == 1]
    axes = axes_of(ones if axis is None else axis, x.ndim)
    if not set(axes) <= set(ones):
        raise ValueError(f"the axes {axes} of a tensor of the shape {x.shape} are not of size 1")
    shape = tuple(size for index, size in enumerate(x.shape) if index not in axes)
    return record(kind("Squeeze", dims=axes), (x,), shape, x.dtype) if axes else alias(x)


def unsqueeze(x: TensorLike, axis: int | Sequence[int]) -> Tensor:
    """The axes are positions in the result."""
    x = as_tensor(x)
    axes = axes_of(axis, x.ndim + (len(axis) if isinstance(axis, Sequence) else 1))
    shape = list(x.shape)
    for index in axes:
        shape.insert(index, 1)
    return record(kind("ExpandDims", dims=axes), (x,), tuple(shape), x.dtype) if axes else alias(x)


def cat(xs: Sequence[TensorLike], axis: int = 0) -> Tensor:
    wide = next((x for x in xs if isinstance(x, Tensor) and x.dtype == np.float64), None)
    parts = [as_tensor(x, wide) for x in xs]
    if not parts:
        raise ValueError("there are no tensors to join")
    axis = axis_of(axis, parts[0].ndim)
    shapes = [part.shape for part in parts]
    if len({(len(shape), shape[:axis], shape[axis + 1 :]) for shape in shapes}) > 1:
        raise ValueError(f"the shapes {shapes} may differ only along the axis {axis}")
    types = {part.dtype for part in parts}
    dtype = np.result_type(*([each for each in types if each.kind == "f"] or types))
    shape = (*shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :])
    return record(kind("Concat", axis=axis), [part.astype(dtype) for part in parts], shape, dtype)


def stack(xs: Sequence[TensorLike], axis: int = 0) -> Tensor:
    """Joins tensors of one shape along a new axis."""
    return cat([unsqueeze(x, axis) for x in xs], axis)


def _emit_expand(net: Writer, x: str, shape: Shape) -> str:
    return net("Expand", x, net.integers(shape))


def expand(x: TensorLike, shape: Sequence[int]) -> Tensor:
    """Broadcasts `x` against the shape."""
    x = as_tensor(x)
    result = broadcast(x.shape, tuple(map(operator.index, shape)))
    padded = (1,) * (len(result) - x.ndim) + x.shape
    grown = tuple(1 if old == new else new for old, new in zip(padded, result, strict=True))
    return record(kind(_emit_expand, shape=grown), (x,), result, x.dtype) if result else alias(x)


def _emit_tile(net: Writer, x: str, repeats: Shape) -> str:
    return net("NumpyTile", x, net.integers(repeats))


def tile(x: TensorLike, repeats: Sequence[int]) -> Tensor:
    """Repeats `x` so many times along each axis."""
    x, counts = as_tensor(x), tuple(map(operator.index, repeats))
    if len(counts) != x.ndim or min(counts, default=0) < 1:
        raise ValueError(f"the shape {x.shape} needs a positive count for each axis, not {counts}")
    shape = tuple(map(operator.mul, x.shape, counts))
    return record(kind(_emit_tile, repeats=counts), (x,), shape, x.dtype)
