"""Functions that pick elements."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._arguments import TensorLike, as_integers, as_tensor, axis_of, broadcast
from ._graph import FLOAT, INT64, Array, Shape, kind, leaf
from ._record import record
from ._schedule import NoValueError, state
from ._shaping import transpose, unsqueeze
from ._tensor import Tensor, alias, wrap
from ._writer import Writer

# A slice with fixed bounds is the quickest, but needs a program for each start. After this many
# starts for one window on one shape, the window is taken to move, and its positions become data.
_MOST_STARTS = 8
_starts: dict[tuple[Shape, int, int], set[int]] = {}
# Beyond any size, and small enough that sums of bounds and sizes do not overflow.
_FARTHEST = 1 << 48


def check_range(indices: Tensor, least: int, size: int, what: str) -> None:
    """Indices that are not computed yet are checked by the program."""
    known = indices._node.value
    if known is None or not known.size:
        return
    # On a few elements, these take a fraction of the time of `min` and `max`.
    lowest, highest = known.item(known.argmin()), known.item(known.argmax())
    if lowest < least or highest >= size:
        wrong = highest if highest >= size else lowest
        raise IndexError(f"{what} {wrong} is out of range for a size of {size}")


def gather(x: TensorLike, axis: int, indices: TensorLike | Sequence[int]) -> Tensor:
    """The slices at the indices, whose axes replace `axis`. Negative ones count from the end."""
    x, indices = as_tensor(x), as_integers(indices, "indices")
    axis = axis_of(axis, x.ndim)
    check_range(indices, -x.shape[axis], x.shape[axis], "the index")
    shape = x.shape[:axis] + indices.shape + x.shape[axis + 1 :]
    return record(kind("Gather", axis=axis, wrap_indices=1), (x, indices), shape, x.dtype)


def embedding(indices: TensorLike, table: Tensor) -> Tensor:
    """The table's row for each index."""
    indices = as_integers(indices, "an embedding's indices")
    if table.ndim != 2:
        raise ValueError(f"an embedding's table must be a matrix, but has the shape {table.shape}")
    check_range(indices, 0, table.shape[0], "the index")
    table._node.fixed = True
    return record(kind("Gather"), (table, indices), indices.shape + table.shape[1:], table.dtype)


def _emit_onehot(net: Writer, indices: str, depth: int) -> str:
    rows = net("OneHot", net.cast(net("FlattenToVec", indices), INT64), net.integers([depth]))
    return net("Reshape", rows, net("Concat", net("Shape", indices), net.integers([depth]), axis=0))


def onehot(indices: TensorLike, depth: int) -> Tensor:
    """float32, with a new last axis."""
    indices, depth = as_integers(indices, "indices"), operator.index(depth)
    check_range(indices, 0, depth, "the index")
    return record(kind(_emit_onehot, depth=depth), (indices,), (*indices.shape, depth), FLOAT)


def _window(x: Tensor, axis: int, start: int, stop: int, first: int, end: int) -> Tensor:
    """`first` and `end` are the bounds as Caffe2 counts them, where -1 is the end of the axis."""
    what = kind("Slice", starts=(0,) * axis + (first,), ends=(-1,) * axis + (end,))
    return record(what, (x,), (*x.shape[:axis], stop - start, *x.shape[axis + 1 :]), x.dtype)


def _stays(x: Tensor, axis: int, start: int, length: int) -> bool:
    if len(_starts) > 4096:
        _starts.clear()
    seen = _starts.setdefault((x.shape, axis, length), set())
    if len(seen) < _MOST_STARTS:
        seen.add(start)
    return start in seen


def _emit_slice(
    net: Writer, x: str, axis: int, start: int | None, stop: int | None, step: int
) -> str:
    """`slice.indices`, for the size that the axis has in each call."""
    size, down = net("Shape", x, axes=[axis]), step < 0

    def plus(blob: str, number: int) -> str:
        return net("Add", blob, net.integers([number]))

    least, most = net.integers([-down]), plus(size, -down)

    def bound(given: int | None, default: str) -> str:
        if given is None:
            return default
        if given < 0:
            return net("Max", plus(size, given), least)
        return net("Min", net.integers([given]), most)

    first, end = bound(start, most if down else least), bound(stop, least if down else most)
    if step == 1:
        starts = net("Concat", net.integers([0] * axis), first, axis=0)
        ends = net("Concat", net.integers([-1] * axis), net("Max", first, end), axis=0)
        return net("Slice", x, starts, ends)
    # Going down, Caffe2's Range leaves out an element that is less than a step from the end.
    end = plus(end, step + 1) if down else end
    return net("Gather", x, net("Range", first, end, net.integers([step])), axis=axis)


def _slice_at_any_size(x: Tensor, axis: int, item: slice) -> Tensor:
    """Keeps the bounds as they are written, since one beyond this size may lie within another."""
    length = len(range(x.shape[axis])[item])
    start, stop, step = (
        None if each is None else max(-_FARTHEST, min(operator.index(each), _FARTHEST))
        for each in (item.start, item.stop, item.step)
    )
    if not start and stop is None and step in (None, 1):
        return x
    what = kind(_emit_slice, axis=axis, start=start, stop=stop, step=step or 1)
    return record(what, (x,), (*x.shape[:axis], length, *x.shape[axis + 1 :]), x.dtype)


def _slice(x: Tensor, axis: int, item: slice) -> Tensor:
    if state.exporting:
        return _slice_at_any_size(x, axis, item)
    size = x.shape[axis]
    start, stop, step = item.indices(size)
    if (start, stop, step) == (0, size, 1):
        return x
    if step != 1 or stop <= start or not _stays(x, axis, start, stop - start):
        return gather(x, axis, np.arange(start, stop, step))
    # A bound that counts from the end holds for any size.
    first = start - size - 1 if item.start is not None and item.start < 0 else start
    end = stop - size - 1 if stop == size or item.stop < 0 else stop
    return _window(x, axis, start, stop, first, end)


def split(x: TensorLike, axis: int, parts: int | Sequence[int]) -> tuple[Tensor, ...]:
    """Cuts `x` into so many equal parts, or into parts of these sizes."""
    x = as_tensor(x)
    axis = axis_of(axis, x.ndim)
    size = x.shape[axis]
    sizes = list(parts) if isinstance(parts, Sequence) else [size // max(parts, 1)] * parts
    if sum(sizes) != size or min(sizes, default=-1) < 0:
        raise ValueError(f"an axis of size {size} cannot be split into the parts {parts}")
    bounds = itertools.pairwise(itertools.accumulate(map(operator.index, sizes), initial=0))
    return tuple(_window(x, axis, start, stop, start, stop) for start, stop in bounds)


def _read_mask(mask: Tensor) -> Array:
    """How many elements a mask picks decides the shape, so it is read now."""
    try:
        return mask.numpy()
    except NoValueError:
        raise NoValueError(
            "a boolean mask that depends on an input of an exported model, or on an argument of an "
            "Operation's backward, cannot be an index: its values would decide the result's shape; "
            "keep the shape with where(x, 0, mask)"
        ) from None


def _spell_out(index: Any, shape: Shape) -> list[Any]:
    """Each item becomes `None`, a slice or a tensor of integers, and each axis gets one."""
    items: list[Any] = []
    masked: dict[Tensor, int] = {}
    for item in index if isinstance(index, tuple) else (index,):
        if item is None or item is Ellipsis or isinstance(item, slice):
            items.append(item)
        elif (tensor := as_tensor(item)).dtype.kind == "b" and tensor.ndim:
            positions = list(map(as_tensor, np.nonzero(_read_mask(tensor))))
            masked.update(zip(positions, tensor.shape, strict=True))
            items += positions
        else:
            items.append(as_integers(tensor, "indices"))
    gaps = [place for place, item in enumerate(items) if item is Ellipsis]
    missing = len(shape) - sum(item is not None and item is not Ellipsis for item in items)
    if missing < 0 or len(gaps) > 1:
        raise IndexError(f"there are too many indices for a tensor of rank {len(shape)}")
    at = gaps[0] if gaps else len(items)
    items[at : at + 1] = [slice(None)] * missing
    for size, item in zip(shape, (item for item in items if item is not None), strict=True):
        if isinstance(item, Tensor) and masked.get(item, size) != size:
            raise IndexError(f"a mask of size {masked[item]} cannot index an axis of size {size}")
    return items


def _emit_offsets(net: Writer, x: str, outer: str, inner: str) -> str:
    """The position, among the first two axes of `x` taken as one, of each pair of indices."""
    size = net("Squeeze", net("Shape", x, axes=[1]), dims=[0])
    inner = net("Gather", net("Range", size), inner, wrap_indices=1)
    return net("Add", net("Mul", net.cast(outer, INT64), size), inner)


def _gather_jointly(x: Tensor, picked: dict[int, Tensor]) -> Tensor:
    """As in NumPy, the indices broadcast, and their axes come first unless they are neighbours."""
    axes = list(picked)
    x = transpose(x, axes + [axis for axis in range(x.ndim) if axis not in picked])
    offsets, *others = picked.values()
    check_range(offsets, -x.shape[0], x.shape[0], "the index")
    for inner in others:
        check_range(inner, -x.shape[1], x.shape[1], "the index")
        shape = broadcast(offsets.shape, inner.shape)
        offsets = record(kind(_emit_offsets), (x, offsets, inner), shape, INT64)
        x = record(kind("MergeDim"), (x,), (x.shape[0] * x.shape[1], *x.shape[2:]), x.dtype)
    x = gather(x, 0, offsets)
    if axes[-1] - axes[0] >= len(axes):
        return x
    own, middle = offsets.ndim, offsets.ndim + axes[0]
    return transpose(x, [*range(own, middle), *range(own), *range(middle, x.ndim)])


def subscript(x: Tensor, index: Any) -> Tensor:
    """NumPy's indexing."""
    node = x._node
    raw = index if isinstance(index, tuple) else (index,)
    if node.value is not None and not node.tracked:
        # Taking a batch from data that is there needs no program.
        known = [each._node.value if isinstance(each, Tensor) else each for each in raw]
        if all(value is not None or each is None for value, each in zip(known, raw, strict=True)):
            return wrap(leaf(np.asarray(node.value[tuple(known)])), x.requires_grad)

    items = _spell_out(index, x.shape)
    x = unsqueeze(x, [axis for axis, item in enumerate(items) if item is None])
    for axis, item in enumerate(items):
        if isinstance(item, slice):
            x = _slice(x, axis, item)
    picked = {axis: item for axis, item in enumerate(items) if isinstance(item, Tensor)}
    if len(picked) > 1 and any(item.ndim for item in picked.values()):
        return _gather_jointly(x, picked)
    for axis, item in reversed(picked.items()):
        x = gather(x, axis, item)
    return alias(x)
